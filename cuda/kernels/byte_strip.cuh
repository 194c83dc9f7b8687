#pragma once

// A filter along one axis is a product with a banded matrix of weights. Here a warp filters a strip of a byte
// tile on tensor cores, each channel on its own: first along the rows, eight at a time (a step), and then
// down the columns, for a square of results. The sums of the first product lie in the lanes as the second
// needs them.

#include "cuda/kernels/byte_levels.cuh"
#include "cuda/kernels/byte_tile.cuh"

namespace pipeline {

inline constexpr int kSquareSide = 16;  // In pixels. A strip is as wide.
inline constexpr int kStepRows = 8;

// A lane's part of a matrix of weights is for two neighbouring inputs in two results, which are this far
// apart.
inline constexpr int kResultGapAcross = 2;
inline constexpr int kResultGapDown = kSquareSide / 2;

// An odd number of chunks, so that the rows of a step fall in different banks.
constexpr int strip_pitch(int width) { return width | kChunkBytes; }

// A lane's four pixels of a row.
template <int kChannels>
struct alignas(kChannels == 4 ? 16 : 4) ByteQuad {
  std::uint32_t words[kChannels];

  // Where it is in a step or a square.
  __device__ static int offset(int pitch) { return lane_line() * pitch + lane_pair() * 4 * kChannels; }

  // Channel c of pixel x and of the next.
  __device__ __forceinline__ std::uint32_t tiny_halves(int x, int c) const {
    const int first = x * kChannels + c;
    const int second = first + kChannels;
    if (first / 4 == second / 4)
      return __byte_perm(words[first / 4], 0, 0x4040 + first % 4 + second % 4 * 0x100);
    return __byte_perm(words[first / 4], words[second / 4], 0x400 + first % 4 + second % 4 * 0x100) &
           0x00FF00FF;
  }
};

// Eight rows of the strip, filtered along the rows.
template <int kChannels>
struct StripStep {
  SplitPair halves[kChannels][2];
};

// What the pixels of a row, kSpan strips wide, add to the strip's.
template <int kSpan>
struct RowWeights {
  SplitMatrix matrices[2 * kSpan];

  // weights(pixel of the strip, pixel of its input) gives the lane's part of a matrix. The order of its rows
  // and columns is such that a lane reads whole quads, and is left with whole quads.
  template <typename Weights>
  __device__ __forceinline__ explicit RowWeights(const Weights& weights) {
#pragma unroll
    for (int i = 0; i < 2 * kSpan; ++i)
      matrices[i] =
          weights(lane_line() / 2 * 4 + lane_line() % 2, i / 2 * kSquareSide + 4 * lane_pair() + i % 2 * 2);
  }

  // `from` is the lane's first quad.
  template <int kChannels>
  __device__ __forceinline__ StripStep<kChannels> filter(const std::uint8_t* from) const {
    ByteQuad<kChannels> quads[kSpan];
#pragma unroll
    for (int i = 0; i < kSpan; ++i)
      quads[i] = *reinterpret_cast<const ByteQuad<kChannels>*>(from + i * kSquareSide * kChannels);
    float sums[kChannels][4] = {};
    const auto add = [&](uint2 SplitMatrix::* half) {
#pragma unroll
      for (int i = 0; i < 2 * kSpan; ++i) {
#pragma unroll
        for (int c = 0; c < kChannels; ++c)
          add_product(sums[c], matrices[i].*half, quads[i / 2].tiny_halves(i % 2 * 2, c));
      }
    };
    add(&SplitMatrix::low);
    add(&SplitMatrix::high);
    StripStep<kChannels> step;
#pragma unroll
    for (int i = 0; i < 2 * kChannels; ++i)
      step.halves[i / 2][i % 2] = split(sums[i / 2][i % 2 * 2], sums[i / 2][i % 2 * 2 + 1]);
    return step;
  }
};

// What a step adds to a square. weights(row of the square, row of its input) gives the lane's part.
template <typename Weights>
__device__ __forceinline__ SplitMatrix step_weights(int step, const Weights& weights) {
  return weights(lane_line(), step * kStepRows + 2 * lane_pair());
}

template <int kChannels>
struct StripSquare {
  float sums[kChannels][2][4] = {};

  __device__ __forceinline__ void add(const SplitMatrix& weights, const StripStep<kChannels>& step) {
#pragma unroll
    for (int i = 0; i < 2 * kChannels; ++i) {
      add_small_products(sums[i / 2][i % 2], weights, step.halves[i / 2][i % 2]);
      add_product(sums[i / 2][i % 2], weights.high, step.halves[i / 2][i % 2].high);
    }
  }

  // `to` is the lane's upper quad.
  __device__ __forceinline__ void write(const ByteLevels& levels, std::uint8_t* to, int pitch) const {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const auto sum = [&](int i) {
        return sums[i % kChannels][i / kChannels / 2][2 * row + i / kChannels % 2];
      };
      ByteQuad<kChannels> quad;
#pragma unroll
      for (int w = 0; w < kChannels; ++w)
        quad.words[w] = levels.word({sum(4 * w), sum(4 * w + 1), sum(4 * w + 2), sum(4 * w + 3)});
      *reinterpret_cast<ByteQuad<kChannels>*>(to + row * kResultGapDown * pitch) = quad;
    }
  }
};

}  // namespace pipeline
