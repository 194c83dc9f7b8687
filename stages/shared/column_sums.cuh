#pragma once

// A long filter down the columns is a product with a banded matrix, which tensor cores take 32 rows (a slab)
// at a time. Each column of a slab is scaled to the range of halves on its own. A slab that halves cannot
// hold, such as one with a NaN or a huge value among small ones, is added up in floats instead.

#include <cfloat>

#include "cuda/kernels/split_product.cuh"

namespace pipeline::column_sums {

inline constexpr int kResults = 128;  // Of a column.
inline constexpr int kStep = 8;       // The inputs, and the results, of one product.
inline constexpr int kSlabRows = 32;
inline constexpr int kSlabSteps = kSlabRows / kStep;
inline constexpr int kTileRows = 2 * kSlabRows;

// The taps that a tile's rows can be for the block's results. Row r is entry r - n + kResults - 1 for result
// n.
struct TileWeights {
  static constexpr int kCount = kTileRows + kResults - 1;

  SplitPair pairs[kCount];  // Each with the next, scaled.
  float plain[kCount];
};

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

}  // namespace pipeline::column_sums
