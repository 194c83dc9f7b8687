#pragma once

// A filter along one axis is a product with a banded matrix of weights. Here a warp filters a strip of a byte
// tile, one chunk wide, on tensor cores: first along the rows, eight at a time (a step), and then down the
// columns, for a square of results. The sums of the first product lie in the lanes as the second needs them.

#include "cuda/kernels/byte_tile.cuh"

namespace pipeline {

inline constexpr int kStepRows = 8;
inline constexpr int kSquareRows = 16;

// A lane's part of a matrix of weights is for two neighbouring inputs in two results, which are this far
// apart.
inline constexpr int kResultGapAcross = 2;
inline constexpr int kResultGapDown = kSquareRows / 2;

// An odd number of chunks, so that the rows of a step fall in different banks.
constexpr int strip_pitch(int width) { return width | kChunkBytes; }

// Where a lane's word is in a step or a square.
__device__ __forceinline__ int lane_offset(int pitch) { return lane_line() * pitch + 4 * lane_pair(); }

// Eight rows of the strip, filtered along the rows.
struct StripStep {
  SplitPair halves[2];
};

// What kChunks chunks of a row add to the strip's samples.
template <int kChunks>
struct RowWeights {
  SplitMatrix matrices[2 * kChunks];

  // weights(sample of the strip, byte of the chunks) gives the lane's part of a matrix. The order of its rows
  // and columns is such that a lane reads whole words, and is left with whole words.
  template <typename Weights>
  __device__ __forceinline__ explicit RowWeights(const Weights& weights) {
    const int sample = lane_line() / 2 * 4 + lane_line() % 2;
#pragma unroll
    for (int i = 0; i < 2 * kChunks; ++i) {
      const int byte = i / 2 * kChunkBytes + 4 * lane_pair() + i % 2 * 2;
      matrices[i] = weights(sample, byte);
    }
  }

  // `from` is the lane's word of the first chunk.
  __device__ __forceinline__ StripStep filter(const std::uint8_t* from) const {
    float high[4] = {};
    float low[4] = {};
#pragma unroll
    for (int i = 0; i < 2 * kChunks; ++i) {
      const std::uint32_t word = *reinterpret_cast<const std::uint32_t*>(from + i / 2 * kChunkBytes);
      const std::uint32_t tiny_halves = __byte_perm(word, 0, i % 2 == 0 ? 0x4140 : 0x4342);
      add_product(high, matrices[i].high, tiny_halves);
      add_product(low, matrices[i].low, tiny_halves);
    }
    return {{split(high[0] + low[0], high[1] + low[1]), split(high[2] + low[2], high[3] + low[3])}};
  }
};

// What a step adds to a square. weights(row of the square, row of its input) gives the lane's part.
template <typename Weights>
__device__ __forceinline__ SplitMatrix step_weights(int step, const Weights& weights) {
  return weights(lane_line(), step * kStepRows + 2 * lane_pair());
}

struct StripSquare {
  float sums[2][4] = {};

  __device__ __forceinline__ void add(const SplitMatrix& weights, const StripStep& step) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      add_small_products(sums[half], weights, step.halves[half]);
      add_product(sums[half], weights.high, step.halves[half].high);
    }
  }

  // `to` is the lane's word.
  __device__ __forceinline__ void write(const ByteLevels& levels, std::uint8_t* to, int pitch) const {
#pragma unroll
    for (int i = 0; i < 4; i += 2, to += kResultGapDown * pitch)
      *reinterpret_cast<std::uint32_t*>(to) =
          levels.word(sums[0][i], sums[0][i + 1], sums[1][i], sums[1][i + 1]);
  }
};

}  // namespace pipeline
