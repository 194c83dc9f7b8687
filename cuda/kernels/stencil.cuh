#pragma once

// The tiled skeleton: load a tile with its halo, let the operation work on it, store the result.

#include "cuda/kernels/gather.cuh"
#include "cuda/kernels/tile.cuh"
#include "stages/core/window.h"

namespace pipeline {

// A block's share of the work. `in` starts at the corner of the first pixel's window; the results go to the
// top left of `tile`, the same memory.
struct StencilTile {
  Tile tile;
  Tile in;
  int2 origin;
  int2 input_origin;  // Of `tile`.
  QuadGrid loaded;
  int height;
  int planes;
  int group;
  bool is_loaded = true;
};

struct StencilLayout {
  Window window;  // A kernel that pads its window gives the padded one.
  Pixel fill;
  int width = 64;
  int most_rows = 32;  // Halved, down to least_rows, until the tile fits.
  int least_rows = 8;
  int pitch = 0;         // For a kernel that needs a fixed one.
  int copies = 1;        // Of the input's planes to make room for.
  bool may_lead = true;  // False for a kernel that needs its window to start on a quad of the tile.

  // Columns loaded before the window, so that loading starts on a whole word.
  int lead() const { return may_lead ? modulo(window.left(0), 4) : 0; }
  int loaded_width() const { return round_up(lead() + width + window.x.size - 1, 4); }
};

struct StencilGeometry {
  Tiling tiling;
  Outside outside;
  int2 offset;  // From a tile's origin to that of what it loads.
  int lead;
  int pitch;
  QuadGrid loaded;
  QuadGrid stored;
};

// Compute has kThreads, kBlocks (to keep resident) and a call operator (const Direct<Source>&, StencilTile&).
// With `reads_image(source, work)` it can take some tiles' input from the image itself.
template <typename Compute>
__global__ void __launch_bounds__(Compute::kThreads, Compute::kBlocks)
    stencil_kernel(const __grid_constant__ Direct<Source> source, const __grid_constant__ Direct<Sink> sink,
                   const __grid_constant__ StencilGeometry geometry,
                   const __grid_constant__ Compute compute) {
  const int2 origin = geometry.tiling.origin();
  const int group = geometry.tiling.group();
  const Tile tile{shared_floats(), geometry.pitch, geometry.pitch * geometry.loaded.rows};
  StencilTile work{tile,
                   {tile.data + geometry.lead, tile.pitch, tile.plane},
                   origin,
                   {origin.x + geometry.offset.x, origin.y + geometry.offset.y},
                   geometry.loaded,
                   geometry.tiling.height,
                   channels_in_group(source.channels, group),
                   group};
  if constexpr (requires { compute.reads_image(source, work); })
    work.is_loaded = !compute.reads_image(source, work);
  if (work.is_loaded) {
    load_tile<Compute::kThreads>(source, geometry.outside, group, work.input_origin, geometry.loaded, tile);
    __syncthreads();
  }
  compute(source, work);
  __syncthreads();
  store_tile<Compute::kThreads>(sink, group, origin, geometry.stored, work.tile);
}

// Returns false, with nothing queued, when no tile fits shared memory.
template <typename Compute>
[[nodiscard]] bool try_stencil_on_cuda(const Operands& operands, CudaContext& context,
                                       const StencilLayout& layout, const Compute& compute) {
  const Window& window = layout.window;
  const int pitch = layout.pitch != 0 ? layout.pitch : layout.loaded_width();
  for (int rows = layout.most_rows; rows >= layout.least_rows; rows /= 2) {
    const int loaded_rows = rows + window.y.size - 1;
    const std::size_t bytes =
        sizeof(float) * pitch * loaded_rows * planes_to_load(operands.sources[0]) * layout.copies;
    if (bytes > context.shared_memory_limit()) continue;
    const StencilGeometry geometry{{layout.width, rows, operands.sink},
                                   {window.border, layout.fill},
                                   {window.left(0) - layout.lead(), window.top(0)},
                                   layout.lead(),
                                   pitch,
                                   {layout.loaded_width(), loaded_rows},
                                   {layout.width, rows / 2}};
    launch(stencil_kernel<Compute>, geometry.tiling.grid(), Compute::kThreads, bytes, context,
           operands.sources[0], operands.sink, geometry, compute);
    return true;
  }
  return false;
}

// For layouts small enough for any card.
template <typename Compute>
void stencil_on_cuda(const Operands& operands, CudaContext& context, const StencilLayout& layout,
                     const Compute& compute) {
  if (!try_stencil_on_cuda(operands, context, layout, compute)) check(cudaErrorLaunchOutOfResources);
}

// For tiles of 64 columns and 256 threads: each thread computes run(plane, top left of its first window, x,
// y, out) for kRunRows pixels down one column, a plane at a time.
template <typename Run>
__device__ __forceinline__ void for_each_column_run(const StencilTile& work, const Run& run) {
  const int x = static_cast<int>(threadIdx.x) % 64;
  const int y = static_cast<int>(threadIdx.x) / 64 * kRunRows;
#pragma unroll 1
  for (int c = 0; c < work.planes; ++c) {
    float out[kRunRows] = {};
    if (y < work.height) run(c, work.in.at(c, y, x), work.origin.x + x, work.origin.y + y, out);
    __syncthreads();
    if (y >= work.height) continue;
#pragma unroll
    for (int n = 0; n < kRunRows; ++n) *work.tile.at(c, y + n, x) = out[n];
  }
}

}  // namespace pipeline
