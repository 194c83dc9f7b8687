#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/tile.cuh"
#include "stages/shared/column_filter.cuh"
#include "stages/shared/column_sums.cuh"

namespace pipeline {
namespace {

using namespace column_sums;

// A warp has kWarpColumns columns of one plane, and all the block's results down them.
constexpr int kColumns = 32;
constexpr int kWarpColumns = 16;
constexpr int kPlaneThreads = kColumns / kWarpColumns * kWarpLanes;
constexpr int kPitch = kColumns + 4;
constexpr int kPlane = kTileRows * kPitch;

constexpr std::size_t kSharedBytes = sizeof(float) * kGroup * kPlane + sizeof(TileWeights);

__device__ __forceinline__ float largest_weight(const ColumnKernel& kernel) {
  float largest = 0;
  for (int tap = lane_index(); tap < kernel.window.y.size; tap += kWarpLanes)
    largest = fmaxf(largest, fabsf(__ldg(kernel.weights + tap)));
#pragma unroll
  for (int lanes = 1; lanes < kWarpLanes; lanes *= 2)
    largest = fmaxf(largest, __shfl_xor_sync(~0U, largest, lanes));
  return largest;
}

template <int kThreads>
__global__ void __launch_bounds__(kThreads, 2)
    convolve_columns(const __grid_constant__ Direct<Source> source, const __grid_constant__ Direct<Sink> sink,
                     Tiling tiling, const __grid_constant__ ColumnKernel kernel) {
  static_assert(kThreads >= TileWeights::kCount);
  const Tile tile{shared_floats(), kPitch, kPlane};
  auto& weights = *reinterpret_cast<TileWeights*>(shared_floats() + kGroup * kPlane);
  const Window& window = kernel.window;
  const int2 origin{tiling.origin().y, tiling.origin().x};  // In the input.
  const int thread = static_cast<int>(threadIdx.x);
  const int c = thread / kPlaneThreads;
  const int column = warp_index() % (kColumns / kWarpColumns) * kWarpColumns + lane_line();
  const bool has_plane = c < channels_in_group(source.channels, tiling.group());
  const bool is_kept = tiling.group() * kGroup + c == kernel.kept_channel;
  const Scaling scaling(largest_weight(kernel));
  ColumnSums sums{is_kept ? window.y.before : 0, is_kept ? window.y.before + 1 : window.y.size, is_kept};
  // A single tap is a copy, and stays exact.
  const bool takes_halves = scaling.is_usable && sums.end_tap - sums.first_tap > 1;

#pragma unroll 1
  for (int first = 0; first < window.y.size + kResults - 1; first += kTileRows) {
    const auto weight = [&](int entry) {
      const int tap = first + entry - (kResults - 1);
      return tap >= 0 && tap < window.y.size ? __ldg(kernel.weights + tap) : 0;
    };
    const float2 own{weight(thread), weight(thread + 1)};
    const int top = window.top(origin.y) + first;
    const bool repeats = repeats_one_row(window.border, top, kTileRows, source.height());
    QuadGrid grid(kColumns, kTileRows);
    if (repeats) grid.rows = 1;
    __syncthreads();
    load_tile<kThreads>(source, window.outside(), tiling.group(), {origin.x, top}, grid, tile);
    if (thread < TileWeights::kCount) {
      weights.plain[thread] = own.x;
      weights.pairs[thread] = split(own.x * scaling.to_halves, own.y * scaling.to_halves);
    }
    __syncthreads();
#pragma unroll 1
    for (int row = 0; row < kTileRows && has_plane; row += kSlabRows) {
      const Slab slab{tile.at(c, repeats ? 0 : row, column), repeats ? 0 : kPitch, first + row,
                      row + kResults - 1};
      if (!takes_halves || !sums.try_add_halves(slab, weights, scaling.back)) sums.add_floats(slab, weights);
    }
  }

  __syncthreads();
  float* gains = weights.plain;
  if (thread < kResults) gains[thread] = kernel.gain(origin.y + thread, source.height());
  const Tile turned{shared_floats(), kPlane / kColumns, kPlane};
#pragma unroll 1
  for (int first = 0; first < kResults; first += kTileRows) {
    __syncthreads();
    if (first == 0) {
      sums.write<0>(gains, turned.at(c, column, 0), turned.pitch);
    } else {
      sums.write<kResults - kTileRows>(gains, turned.at(c, column, 0), turned.pitch);
    }
    __syncthreads();
    store_tile<kThreads>(sink, tiling.group(), {origin.y + first, origin.x}, {kTileRows, kColumns / 2},
                         turned);
  }
}

}  // namespace

void convolve_columns_on_cuda(const Operands& operands, CudaContext& context, const ColumnKernel& kernel) {
  const Tiling tiling(kResults, kColumns, operands.sink);
  // Warps without a plane would leave two of a multiprocessor's four schedulers short of work.
  const bool has_four = operands.sink.channels >= kGroup;
  launch(has_four ? convolve_columns<4 * kPlaneThreads> : convolve_columns<3 * kPlaneThreads>, tiling.grid(),
         (has_four ? 4 : 3) * kPlaneThreads, kSharedBytes, context, operands.sources[0], operands.sink,
         tiling, kernel);
}

}  // namespace pipeline
