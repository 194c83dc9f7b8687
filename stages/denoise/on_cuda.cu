#include "cuda/kernels/gather.cuh"
#include "stages/denoise/cuda_convolution.h"
#include "stages/denoise/operation.h"
#include "stages/denoise/tensor_layout.h"

namespace pipeline {
namespace {

constexpr int kThreads = 128;
constexpr int kCellPlanes = Network::kCellChannels / kPlaneChannels;

struct alignas(16) PlanePixel {
  __half channels[kPlaneChannels];
};

__device__ void store_cell(const Cell& cell, const NetworkTile& tile, int x, int y, PlanePixel* planes) {
#pragma unroll
  for (int plane = 0; plane < kCellPlanes; ++plane) {
    PlanePixel halves;
#pragma unroll
    for (int c = 0; c < kPlaneChannels; ++c) halves.channels[c] = cell[plane * kPlaneChannels + c];
    planes[(plane * tile.y.cells() + y) * tile.x.cells() + x] = halves;
  }
}

__global__ void enter_cells(const __grid_constant__ Source source, const __grid_constant__ CellKernel kernel,
                            NetworkTile tile, PlanePixel* planes) {
  const auto x = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  const auto y = static_cast<int>(blockIdx.y);
  if (x >= tile.x.cells()) return;
  Cell cell;
  kernel.enter(source, tile.x.seen_first + 2 * x, tile.y.seen_first + 2 * y, cell);
  store_cell(cell, tile, x, y, planes);
}

__global__ void enter_neighbours(const __grid_constant__ NeighbourCells neighbours, NetworkTile tile,
                                 PlanePixel* planes) {
  const auto x = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  const auto y = static_cast<int>(blockIdx.y);
  const auto index = static_cast<int>(blockIdx.z);
  if (x >= tile.x.cells()) return;
  Cell cell;
  neighbours.enter(index, tile.x.seen_first + 2 * x, tile.y.seen_first + 2 * y, cell);
  store_cell(cell, tile, x, y, planes + (1 + index) * kCellPlanes * tile.y.cells() * tile.x.cells());
}

template <bool kHasGuide>
__global__ void leave_cells(const __grid_constant__ Source source, const __grid_constant__ Source guide,
                            const __grid_constant__ Sink sink, const __grid_constant__ CellKernel kernel,
                            NetworkTile tile, const PlanePixel* planes) {
  const int x = tile.x.first + static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  const int y = tile.y.first + static_cast<int>(blockIdx.y);
  if (x >= tile.x.first + tile.x.count) return;
  Cell cell;
#pragma unroll
  for (int plane = 0; plane < kCellPlanes; ++plane) {
    const PlanePixel halves = planes[plane * tile.y.cells() * tile.x.cells() + tile.cell_at(x, y)];
#pragma unroll
    for (int c = 0; c < kPlaneChannels; ++c) cell[plane * kPlaneChannels + c] = halves.channels[c];
  }
  const auto group = static_cast<int>(blockIdx.z);
  store_pixel(sink, x, y, group, kernel.leave(source, kHasGuide ? &guide : nullptr, x, y, group, cell));
}

}  // namespace

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const DenoiseWork& kernel) {
  const Source& source = operands.sources[0];
  const bool has_guide = kernel.guide != nullptr;
  const Source& base = has_guide ? *kernel.guide : source;
  const auto* all_weights = static_cast<const __half*>(context.constant(kernel.network.cuda_weights()));
  const auto offsets = kernel.buffer_offsets();
  auto* memory = static_cast<__half*>(context.scratch(sizeof(__half) * offsets.back()));
  auto* cells = reinterpret_cast<PlanePixel*>(memory + offsets[Network::kSpare]);

  for (const NetworkTile& tile : kernel.tiles) {
    dim3 grid(ceil_div(tile.x.cells(), kThreads), tile.y.cells());
    launch(enter_cells, grid, kThreads, 0, context, base, kernel.cells, tile, cells);
    grid.z = NeighbourCells::kCount;
    if (has_guide) launch(enter_neighbours, grid, kThreads, 0, context, kernel.neighbours, tile, cells);
    const __half* weights = all_weights;
    bool is_backwards = false;
    for (const Layer& layer : kernel.network.layers()) {
      is_backwards = !is_backwards;
      convolve_on_cuda(
          {&layer, memory + offsets[layer.from], weights, memory + offsets[layer.to],
           tile.x.cells() >> layer.lower_level(), tile.y.cells() >> layer.lower_level(), is_backwards},
          context);
      weights += ProductShape(layer).weight_count;
    }
    launch(has_guide ? leave_cells<true> : leave_cells<false>,
           dim3(ceil_div(tile.x.count, kThreads), tile.y.count, group_count(source.channels)), kThreads, 0,
           context, source, base, operands.sink, kernel.cells, tile, cells);
  }
}

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const CurvedFrame& kernel) {
  gather_on_cuda(operands, context, kernel);
}

}  // namespace pipeline
