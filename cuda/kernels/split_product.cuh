#pragma once

// Matrix products on tensor cores that keep nearly a float's accuracy, by splitting each float into two
// halves. They use Turing's 16x8x8 product, which every later card has too.
//
// Of each 8x8 matrix, a lane holds a pair: in line lane_line(), at places 2 * lane_pair() and the next. Lines
// are the rows of the left factor and of the sums, which are two such matrices high, and the columns of the
// right factor.

#include <cuda_fp16.h>

#include <cstdint>

namespace pipeline {

inline constexpr int kWarpLanes = 32;

// Factors are scaled to just below 2 to this power, where the most bits of a low half are left.
inline constexpr int kSplitExponent = 14;

__device__ __forceinline__ int warp_index() { return static_cast<int>(threadIdx.x / kWarpLanes); }
__device__ __forceinline__ int lane_index() { return static_cast<int>(threadIdx.x % kWarpLanes); }
__device__ __forceinline__ int lane_line() { return static_cast<int>(threadIdx.x % kWarpLanes / 4); }
__device__ __forceinline__ int lane_pair() { return static_cast<int>(threadIdx.x % 4); }

// Two floats, each the sum of its high and its low half.
struct alignas(8) SplitPair {
  std::uint32_t high;
  std::uint32_t low;
};

__host__ __device__ __forceinline__ SplitPair split(float first, float second) {
  const auto bits = [](__half2_raw pair) { return pair.x | static_cast<std::uint32_t>(pair.y) << 16; };
  const __half2 high = __floats2half2_rn(first, second);
  return {bits(high), bits(__floats2half2_rn(first - __low2float(high), second - __high2float(high)))};
}

// A left factor: rows 0 to 7 and rows 8 to 15.
struct alignas(16) SplitMatrix {
  uint2 high;
  uint2 low;

  SplitMatrix() = default;
  __host__ __device__ SplitMatrix(SplitPair upper, SplitPair lower)
      : high{upper.high, lower.high}, low{upper.low, lower.low} {}
};

// The sums are cut, not rounded, so small terms go first or into sums of their own.
__device__ __forceinline__ void add_product(float (&sums)[4], uint2 left, std::uint32_t right) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3},{%4,%5},{%6},{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(left.x), "r"(left.y), "r"(right));
}

// What the product of the high halves lacks. That of the two low halves is below a float's last bit.
__device__ __forceinline__ void add_small_products(float (&sums)[4], const SplitMatrix& left,
                                                   SplitPair right) {
  add_product(sums, left.low, right.high);
  add_product(sums, left.high, right.low);
}

}  // namespace pipeline
