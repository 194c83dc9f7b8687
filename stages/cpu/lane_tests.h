#pragma once

// For arithmetic on V (see stages/core/lanes.h) that must branch on its lanes or round alike everywhere.

#include "stages/core/lanes.h"

namespace pipeline {

// Bit n is set where lane n of `a` is less than that of `b`.
template <typename V>
PIPELINE_HD unsigned lanes_below(V a, V b) {
  if constexpr (std::is_arithmetic_v<V>) {
    return a < b ? 1 : 0;
#if defined(__x86_64__) && !defined(__CUDACC__)
  } else if constexpr (kLanesOf<V> == 4) {
    return __builtin_ia32_movmskps(same_bits<V>(a < b));
  } else if constexpr (kLanesOf<V> == 8) {
    return __builtin_ia32_movmskps256(same_bits<V>(a < b));
  } else if constexpr (kLanesOf<V> == 16) {
    constexpr int kLess = 1;
    constexpr int kCurrentRounding = 4;
    unsigned short lanes = __builtin_ia32_cmpps512_mask(a, b, kLess, 0xffff, kCurrentRounding);
    // Or GCC 12 may widen it by storing 16 bits on the stack and loading 32.
    asm("" : "+r"(lanes));
    return lanes;
#endif
  } else {
    unsigned lanes = 0;
    for (int lane = 0; lane < kLanesOf<V>; ++lane) lanes |= a[lane] < b[lane] ? 1U << lane : 0;
    return lanes;
  }
}

// Of a result of lanes_below() that is not 0.
template <typename V>
PIPELINE_HD int lowest_lane([[maybe_unused]] unsigned lanes) {
  if constexpr (std::is_arithmetic_v<V>) {
    return 0;
  } else {
    return __builtin_ctz(lanes);
  }
}

template <typename V>
PIPELINE_HD float lane_of(V value, [[maybe_unused]] int lane) {
  if constexpr (std::is_arithmetic_v<V>) {
    return value;
  } else {
    return value[lane];
  }
}

// The V whose lanes are value(0), value(1) and so on.
template <typename V, typename Value>
PIPELINE_HD V from_lanes(const Value& value) {
  if constexpr (std::is_arithmetic_v<V>) {
    return value(0);
  } else {
    V lanes{};
    for (int lane = 0; lane < kLanesOf<V>; ++lane) lanes[lane] = value(lane);
    return lanes;
  }
}

// Never fused with an addition, so that a sum of these has the same bits on every device.
template <typename V>
PIPELINE_HD V rounded_square(V value) {
#ifdef __CUDA_ARCH__
  return __fmul_rn(value, value);
#else
  V square = value * value;
#ifdef __x86_64__
  asm("" : "+v"(square));
#else
  asm("" : "+m"(square));
#endif
  return square;
#endif
}

}  // namespace pipeline
