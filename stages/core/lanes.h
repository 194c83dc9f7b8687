#pragma once

// Arithmetic on V, which is a float (a CUDA thread, the plain path) or a compiler vector of floats (the
// CPU's fast path), so that one template serves all three.

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "stages/core/host_device.h"

namespace pipeline {

template <typename V>
struct LaneTypes;

#ifndef __CUDACC__
template <typename V>
struct LaneTypes {
  // NOLINTBEGIN(modernize-use-using): GCC drops a dependent vector_size from an alias.
  typedef std::int32_t Int __attribute__((vector_size(sizeof(V))));
  typedef std::uint32_t Bits __attribute__((vector_size(sizeof(V))));
  // NOLINTEND(modernize-use-using)
};
#endif

template <>
struct LaneTypes<float> {
  using Int = std::int32_t;
  using Bits = std::uint32_t;
};

template <typename V>
using IntOf = typename LaneTypes<V>::Int;
template <typename V>
using BitsOf = typename LaneTypes<V>::Bits;
template <typename V>
inline constexpr int kLanesOf = sizeof(V) / 4;

template <typename V, typename T>
PIPELINE_HD V splat(T value) {
  return value - V{};
}

// Converts each lane's value; floats are cut towards zero.
template <typename To, typename From>
PIPELINE_HD To convert(From value) {
  if constexpr (std::is_arithmetic_v<From>) {
    return static_cast<To>(value);
  } else {
#ifndef __CUDACC__
    return __builtin_convertvector(value, To);
#endif
  }
}

template <typename To, typename From>
PIPELINE_HD To same_bits(From value) {
  return __builtin_bit_cast(To, value);
}

// Both give `b` when `a` is NaN.
template <typename V>
PIPELINE_HD V lesser(V a, V b) {
#ifdef __CUDA_ARCH__
  return ::min(a, b);
#else
  return a < b ? a : b;
#endif
}

template <typename V>
PIPELINE_HD V greater(V a, V b) {
#ifdef __CUDA_ARCH__
  return ::max(a, b);
#else
  return a > b ? a : b;
#endif
}

template <typename V, typename T>
PIPELINE_HD V clamped(V value, T low, T high) {
  return lesser(greater(value, splat<V>(low)), splat<V>(high));
}

template <typename V>
PIPELINE_HD V magnitude(V value) {
  return same_bits<V>(same_bits<BitsOf<V>>(value) & 0x7fffffffU);
}

template <typename V>
PIPELINE_HD V square_root(V value) {
  if constexpr (std::is_arithmetic_v<V>) {
    return sqrtf(value);
  } else {
    for (int lane = 0; lane < kLanesOf<V>; ++lane) value[lane] = __builtin_sqrtf(value[lane]);
    return value;
  }
}

template <typename V>
PIPELINE_HD V load_lanes(const float* from) {
  if constexpr (std::is_arithmetic_v<V>) {
    return *from;
  } else {
    V value;
    __builtin_memcpy(&value, from, sizeof value);
    return value;
  }
}

template <typename V>
PIPELINE_HD void store_lanes(float* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <typename V>
PIPELINE_HD V gather(const float* table, IntOf<V> index) {
  if constexpr (std::is_arithmetic_v<V>) {
    return table[index];
  } else {
    V value{};
    for (int lane = 0; lane < kLanesOf<V>; ++lane) value[lane] = table[index[lane]];
    return value;
  }
}

// values[n] = function(n, values[n]), in a loop that is too long to unroll. The values pass through slot 0,
// since an index would move them from registers to memory.
template <typename V, int N, typename Function>
PIPELINE_HD void fill_in_turn(V (&values)[N], const Function& function) {
  PIPELINE_NO_UNROLL
  for (int n = 0; n < N; ++n) {
    const V value = function(n, values[0]);
    PIPELINE_UNROLL
    for (int slot = 0; slot + 1 < N; ++slot) values[slot] = values[slot + 1];
    values[N - 1] = value;
  }
}

// 2^x for x <= 127, to 2e-7; 0 for NaN and below -127.
template <typename V>
PIPELINE_HD V power_of_two(V x) {
#ifdef __CUDA_ARCH__
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
#else
  constexpr float kRoundAndBias = 12582912.0F + 127;  // Leaves the biased exponent in the lowest bits.
  x = greater(x, splat<V>(-127.0F));
  const V shifted = x + kRoundAndBias;
  const V f = x - (shifted - kRoundAndBias);
  const V fraction =
      1.0F + f * (0.693146978F +
                  f * (0.240222421F + f * (0.0555073375F + f * (0.00967151305F + f * 0.00132647273F))));
  return fraction * same_bits<V>(same_bits<BitsOf<V>>(shifted) << 23);
#endif
}

// log2 of a positive number, with a small relative error even next to 1.
template <typename V>
PIPELINE_HD V precise_log2(V x) {
  constexpr std::uint32_t kRootOfHalf = 0x3f3504f3;
  const IntOf<V> exponent = same_bits<IntOf<V>>(same_bits<BitsOf<V>>(x) - kRootOfHalf) >> 23;
  const V m = same_bits<V>(same_bits<BitsOf<V>>(x) - (same_bits<BitsOf<V>>(exponent) << 23));
  const V s = (m - 1.0F) / (m + 1.0F);
  const V s2 = s * s;
  const V series = 1.0F + s2 * (1.0F / 3 + s2 * (1.0F / 5 + s2 * (1.0F / 7 + s2 * (1.0F / 9))));
  return convert<V>(exponent) + 2.885390082F * s * series;
}

// x^exponent for a positive x.
template <typename V>
PIPELINE_HD V power(V x, float exponent) {
#ifdef __CUDA_ARCH__
  float logarithm;
  asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(logarithm) : "f"(x));
  return power_of_two(exponent * logarithm);
#else
  return power_of_two(lesser(exponent * precise_log2(x), splat<V>(127.0F)));
#endif
}

}  // namespace pipeline
