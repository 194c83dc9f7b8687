#include <algorithm>

#include "cuda/kernels/gather.cuh"
#include "cuda/kernels/tile.cuh"
#include "stages/resize/byte_resize.cuh"
#include "stages/resize/resize_kernel.h"

namespace pipeline {
namespace {

constexpr int kThreads = 256;

// Shared memory holds the input, whose place the result takes later, and then the filtered columns.
struct ResizeTiles {
  Tiling tiling;
  QuadGrid loaded;
  QuadGrid stored;
  int columns_offset;
};

// Brings a tile's weights near while its pixels load.
__device__ __forceinline__ void prefetch_weights(const AxisView& axis, int first) {
  const int tap = static_cast<int>(threadIdx.x) / 4;
  const int position = min(first + static_cast<int>(threadIdx.x) % 4 * 8, axis.size - 1);
  if (tap < axis.taps)
    asm volatile("prefetch.global.L1 [%0];" ::"l"(axis.weights + static_cast<std::int64_t>(tap) * axis.size +
                                                  position));
}

template <int kPlanes>
__device__ __forceinline__ void filter_columns(const AxisView& y, int first_row, QuadGrid grid,
                                               const Tile& in, const Tile& out) {
#pragma unroll 1
  for (int index = threadIdx.x; index < grid.count(); index += kThreads) {
    const int2 at = grid.locate(index);
    const int position = min(first_row + at.y, y.size - 1);
    const float* weight = y.weights + position;
    const float* from = in.at(0, y.first[position] - y.first[first_row], at.x);
    float4 sums[kPlanes] = {};
#pragma unroll 6
    for (int tap = 0; tap < y.taps; ++tap, weight += y.size, from += in.pitch) {
      const float w = __ldg(weight);
#pragma unroll
      for (int c = 0; c < kPlanes; ++c) {
        const float4 quad = *reinterpret_cast<const float4*>(from + c * in.plane);
        sums[c] = {fmaf(w, quad.x, sums[c].x), fmaf(w, quad.y, sums[c].y), fmaf(w, quad.z, sums[c].z),
                   fmaf(w, quad.w, sums[c].w)};
      }
    }
#pragma unroll
    for (int c = 0; c < kPlanes; ++c) *reinterpret_cast<float4*>(out.at(c, at.y, at.x)) = sums[c];
  }
}

// A thread takes two rows, which share their weights.
template <int kPlanes>
__device__ __forceinline__ void filter_rows(const AxisView& x, int first_column, int left, QuadGrid grid,
                                            const Tile& in, const Tile& out) {
#pragma unroll 1
  for (int index = threadIdx.x; index < 4 * grid.count(); index += kThreads) {
    const int2 quad = grid.locate(index / 4);
    const int2 at{quad.x + index % 4, 2 * quad.y};
    const int position = min(first_column + at.x, x.size - 1);
    const float* weight = x.weights + position;
    const float* from = in.at(0, at.y, x.first[position] - left);
    // When halving, half of a warp would meet the other half's banks, unless it takes each pair of taps
    // backwards.
    const int swap = at.x / 16 % 2 & ~x.taps;
    float sums[2 * kPlanes] = {};
#pragma unroll 6
    for (int step = 0; step < x.taps; ++step) {
      const int tap = step ^ swap;
      const float w = __ldg(weight + static_cast<std::int64_t>(tap) * x.size);
#pragma unroll
      for (int i = 0; i < 2 * kPlanes; ++i)
        sums[i] = fmaf(w, from[i / 2 * in.plane + i % 2 * in.pitch + tap], sums[i]);
    }
#pragma unroll
    for (int i = 0; i < 2 * kPlanes; ++i) *out.at(i / 2, at.y + i % 2, at.x) = sums[i];
  }
}

__global__ void __launch_bounds__(kThreads, 4)
    resize_tiles(const __grid_constant__ Direct<Source> source, const __grid_constant__ Direct<Sink> sink,
                 const __grid_constant__ ResizeTiles tiles, const __grid_constant__ ResizeKernel kernel) {
  const int2 origin = tiles.tiling.origin();
  const int group = tiles.tiling.group();
  const int left = kernel.x.first[origin.x] & ~3;
  const int pitch = 4 * tiles.loaded.across;
  const Tile input{shared_floats(), pitch, pitch * tiles.loaded.rows};
  const Tile columns{shared_floats() + tiles.columns_offset, pitch, pitch * tiles.tiling.height};
  const Tile result{shared_floats(), tiles.tiling.width, tiles.tiling.width * tiles.tiling.height};
  QuadGrid column_grid = tiles.loaded;
  column_grid.rows = tiles.tiling.height;

  prefetch_weights(kernel.y, origin.y);
  prefetch_weights(kernel.x, origin.x);
  load_tile<kThreads>(source, kernel.outside, group, {left, kernel.y.first[origin.y]}, tiles.loaded, input);
  __syncthreads();
  with_channel_count(channels_in_group(source.channels, group), [&]<int kPlanes>() {
    filter_columns<kPlanes>(kernel.y, origin.y, column_grid, input, columns);
    __syncthreads();
    filter_rows<kPlanes>(kernel.x, origin.x, left, tiles.stored, columns, result);
  });
  __syncthreads();
  store_tile<kThreads>(sink, group, origin, tiles.stored, result);
}

// The most that a tile of `side` outputs loads, from a multiple of `alignment`.
int widest_span(const AxisView& axis, int side, int alignment) {
  int widest = 0;
  for (int position = 0; position < axis.size; position += side)
    widest = std::max(widest, modulo(axis.first[position], alignment) + axis.span(position, side));
  return widest;
}

}  // namespace

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const ResizeLaunch& kernel) {
  if (try_byte_resize(operands, context, kernel)) return;
  const std::size_t planes = planes_to_load(operands.sources[0]);
  // The largest tile of which four blocks fit a multiprocessor; failing that, of which one does.
  for (const std::size_t limit : {context.shared_memory_limit() / 4 - 1024, context.shared_memory_limit()}) {
    for (const int2 size : {int2{64, 32}, int2{32, 32}, int2{32, 16}, int2{32, 8}, int2{16, 8}, int2{16, 4},
                            int2{8, 4}, int2{4, 2}}) {
      const QuadGrid loaded(widest_span(kernel.host.x, size.x, 4), widest_span(kernel.host.y, size.y, 1));
      const std::size_t pitch = std::size_t{4} * loaded.across;
      const std::size_t columns_offset =
          planes * std::max(pitch * loaded.rows, static_cast<std::size_t>(size.x) * size.y);
      const std::size_t bytes = sizeof(float) * (columns_offset + planes * pitch * size.y);
      if (bytes > limit) continue;
      const ResizeTiles tiles{
          {size.x, size.y, operands.sink}, loaded, {size.x, size.y / 2}, static_cast<int>(columns_offset)};
      return launch(resize_tiles, tiles.tiling.grid(), kThreads, bytes, context, operands.sources[0],
                    operands.sink, tiles, kernel.device);
    }
  }
  gather_on_cuda(operands, context, kernel.device);
}

}  // namespace pipeline
