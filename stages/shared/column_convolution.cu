// A long filter down the columns is a product with a banded matrix, which tensor cores take 32 rows (a slab)
// at a time. Each column of a slab is scaled to the range of halves on its own. A slab that halves cannot
// hold, such as one with a NaN or a huge value among small ones, is added up in floats instead.

#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/split_product.cuh"
#include "cuda/kernels/tile.cuh"
#include "stages/shared/column_filter.cuh"

namespace pipeline {
namespace {

// A warp has kWarpColumns columns of one plane, and all the block's results down them.
constexpr int kColumns = 32;
constexpr int kWarpColumns = 16;
constexpr int kResults = 128;
constexpr int kThreads = kColumns / kWarpColumns * kGroup * kWarpLanes;
constexpr int kStep = 8;  // The inputs, and the results, of one product.
constexpr int kSlabRows = 32;
constexpr int kSlabSteps = kSlabRows / kStep;
constexpr int kTileRows = 2 * kSlabRows;
constexpr int kPitch = kColumns + 4;
constexpr int kPlane = kTileRows * kPitch;

// The taps that a tile's rows can be for the block's results. Row r is entry r - n + kResults - 1 for result
// n.
struct TileWeights {
  static constexpr int kCount = kTileRows + kResults - 1;

  SplitPair pairs[kCount];  // Each with the next, scaled.
  float plain[kCount];
};

constexpr std::size_t kSharedBytes = sizeof(float) * kGroup * kPlane + sizeof(TileWeights);

// The powers of two that take magnitudes up to `bound` to the range for split(), and back.
struct Scaling {
  float to_halves;
  float back;
  bool is_usable;  // The product of two such factors is far from the ends of the floats.

  __device__ explicit Scaling(float bound)
      : is_usable(bound == 0 || (bound >= 0x1p-44F && bound <= 0x1p44F)) {
    constexpr int kFractionBits = 23;
    constexpr int kBias = 127;
    const int exponent = bound > 0 && is_usable ? (__float_as_int(bound) >> kFractionBits) - kBias + 1 : 0;
    to_halves = __int_as_float((kBias + kSplitExponent - exponent) << kFractionBits);
    back = __int_as_float((kBias - kSplitExponent + exponent) << kFractionBits);
  }
};

__device__ __forceinline__ float largest_weight(const ColumnKernel& kernel) {
  float largest = 0;
  for (int tap = lane_index(); tap < kernel.window.y.size; tap += kWarpLanes)
    largest = fmaxf(largest, fabsf(__ldg(kernel.weights + tap)));
#pragma unroll
  for (int lanes = 1; lanes < kWarpLanes; lanes *= 2)
    largest = fmaxf(largest, __shfl_xor_sync(~0U, largest, lanes));
  return largest;
}

// A warp's part of the tile. The lane's columns are samples[0] and samples[kStep].
struct Slab {
  const float* samples;
  int pitch;
  int first_tap;  // That its first row is for the first result.
  int first_entry;

  __device__ float at(int row, int column) const { return samples[row * pitch + column * kStep]; }
};

struct ColumnSums {
  int first_tap;  // Those outside this range count for nothing.
  int end_tap;
  bool is_kept;
  float sums[kResults / kStep][4] = {};

  // Whether the slab reaches the kSlabRows results from `result` on.
  __device__ bool reaches(const Slab& slab, int result) const {
    return slab.first_tap - result + kSlabRows > first_tap &&
           slab.first_tap - result - kSlabRows + 1 < end_tap;
  }

  // Returns false, with nothing added, if halves would lose too much.
  __device__ __forceinline__ bool try_add_halves(const Slab& slab, const TileWeights& weights,
                                                 float weights_back) {
    // Halves keep 39 bits below the bound, which leaves 21 of the smallest sample, or of white.
    constexpr float kWidestRange = 0x1p18F;
    SplitPair pairs[2][kSlabSteps];
    float back[2];
    bool fits = true;
#pragma unroll
    for (int column = 0; column < 2; ++column) {
      float values[2 * kSlabSteps];
      float bound = 0;
      float least = FLT_MAX;
#pragma unroll
      for (int i = 0; i < 2 * kSlabSteps; ++i) {
        values[i] = slab.at(i / 2 * kStep + 2 * lane_pair() + i % 2, column);
        bound += fabsf(values[i]);
        least = fminf(least, fabsf(values[i]));
      }
      bound += __shfl_xor_sync(~0U, bound, 1);
      bound += __shfl_xor_sync(~0U, bound, 2);
      const Scaling scaling(bound);
      fits &= scaling.is_usable && bound <= kWidestRange * fmaxf(least, 1);
      back[column] = scaling.back * weights_back;
#pragma unroll
      for (int step = 0; step < kSlabSteps; ++step)
        pairs[column][step] =
            split(values[2 * step] * scaling.to_halves, values[2 * step + 1] * scaling.to_halves);
    }
    if (!__all_sync(~0U, fits)) return false;

    const SplitPair* diagonals = weights.pairs + slab.first_entry + 2 * lane_pair() - lane_line();
#pragma unroll
    for (int first = 0; first < kResults / kStep; first += kSlabSteps) {
      if (!reaches(slab, first * kStep)) continue;
      // Each product waits for the last into the same sums, so those for several results take turns.
      float parts[kSlabSteps][4] = {};
      const auto for_each_product = [&](const auto& add) {
#pragma unroll
        for (int i = 0; i < kSlabSteps * kSlabSteps; ++i) {
          const int step = i / kSlabSteps;
          const int n = i % kSlabSteps;
          add(parts[n], SplitMatrix(pairs[0][step], pairs[1][step]), diagonals[(step - first - n) * kStep]);
        }
      };
      for_each_product(add_small_products);
      for_each_product([](float (&part)[4], const SplitMatrix& left, SplitPair right) {
        add_product(part, left.high, right.high);
      });
#pragma unroll
      for (int i = 0; i < 4 * kSlabSteps; ++i)
        sums[first + i / 4][i % 4] = fmaf(parts[i / 4][i % 4], back[i / 2 % 2], sums[first + i / 4][i % 4]);
    }
    return true;
  }

  __device__ __forceinline__ void add_floats(const Slab& slab, const TileWeights& weights) {
#pragma unroll
    for (int first = 0; first < kResults; first += kSlabRows) {
      if (!reaches(slab, first)) continue;
#pragma unroll 1
      for (int top = 0; top < kSlabRows; top += kStep) {
        float values[2][kStep];
#pragma unroll
        for (int i = 0; i < 2 * kStep; ++i) values[i % 2][i / 2] = slab.at(top + i / 2, i % 2);
        // All rows and results that are `ahead` apart share a weight.
#pragma unroll
        for (int ahead = kStep - kSlabRows - 1; ahead < kStep; ++ahead) {
          const int diagonal = top - first - 2 * lane_pair() + ahead;
          const float weight = is_kept ? 1 : weights.plain[slab.first_entry + diagonal];
          const bool counts = static_cast<unsigned>(slab.first_tap + diagonal - first_tap) <
                              static_cast<unsigned>(end_tap - first_tap);
#pragma unroll
          for (int i = 0; i < 4 * kSlabSteps; ++i) {
            const int row = i / 4 * kStep + i % 2 + ahead;
            float& sum = sums[first / kStep + i / 4][i % 4];
            if (row >= 0 && row < kStep && counts) sum = fmaf(weight, values[i / 2 % 2][row], sum);
          }
        }
      }
    }
  }

  // Writes kTileRows results of each of the lane's columns along a row.
  template <int kFirst>
  __device__ __forceinline__ void write(const float* gains, float* line, int pitch) const {
#pragma unroll
    for (int i = 0; i < 4 * kTileRows / kStep; ++i) {
      const int x = i / 4 * kStep + 2 * lane_pair() + i % 2;
      line[i / 2 % 2 * kStep * pitch + x] =
          sums[kFirst / kStep + i / 4][i % 4] * (is_kept ? 1 : gains[kFirst + x]);
    }
  }
};

__global__ void __launch_bounds__(kThreads, 2)
    convolve_columns(const __grid_constant__ Direct<Source> source, const __grid_constant__ Direct<Sink> sink,
                     Tiling tiling, const __grid_constant__ ColumnKernel kernel) {
  const Tile tile{shared_floats(), kPitch, kPlane};
  auto& weights = *reinterpret_cast<TileWeights*>(shared_floats() + kGroup * kPlane);
  const Window& window = kernel.window;
  const int2 origin{tiling.origin().y, tiling.origin().x};  // In the input.
  const int thread = static_cast<int>(threadIdx.x);
  const int c = warp_index() / (kColumns / kWarpColumns);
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
  launch(convolve_columns, tiling.grid(), kThreads, kSharedBytes, context, operands.sources[0], operands.sink,
         tiling, kernel);
}

}  // namespace pipeline
