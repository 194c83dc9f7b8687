#pragma once

// Arithmetic on V for colour conversions. A device takes its fast forms, which are good to about 1e-6.

#include <cstddef>

#include "stages/core/lanes.h"

namespace pipeline {

template <typename V>
struct Rgb {
  V r;
  V g;
  V b;

  template <typename Function>
  PIPELINE_HD Rgb each(const Function& function) const {
    return {function(r), function(g), function(b)};
  }
  PIPELINE_HD Rgb times(V factor) const { return {r * factor, g * factor, b * factor}; }
  PIPELINE_HD V dot(const float* weights) const { return weights[0] * r + weights[1] * g + weights[2] * b; }
  // By three rows of three factors.
  PIPELINE_HD Rgb mixed(const float* rows) const { return {dot(rows), dot(rows + 3), dot(rows + 6)}; }
  PIPELINE_HD V most() const { return greater(r, greater(g, b)); }
  PIPELINE_HD V least() const { return lesser(r, lesser(g, b)); }
};

template <typename V>
PIPELINE_HD V inverse_of(V x) {
#ifdef __CUDA_ARCH__
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
#else
  return 1.0F / x;
#endif
}

template <typename V>
PIPELINE_HD V root_of(V x) {
#ifdef __CUDA_ARCH__
  float result;
  asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
#else
  return square_root(x);
#endif
}

template <typename V>
PIPELINE_HD V log2_of(V x) {
#ifdef __CUDA_ARCH__
  float result;
  asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
#else
  return precise_log2(x);
#endif
}

// x^exponent for a positive exponent; 0 where x is not positive.
template <typename V, typename Exponent>
PIPELINE_HD V raised(V x, Exponent exponent) {
#ifdef __CUDA_ARCH__
  return power_of_two(exponent * log2_of(greater(x, 0.0F)));
#else
  const V result = power_of_two(lesser(exponent * log2_of(x), splat<V>(127.0F)));
  return x > 0.0F ? result : V{};
#endif
}

template <typename V>
PIPELINE_HD V with_sign_of(V size, V other) {
  return same_bits<V>(same_bits<BitsOf<V>>(size) ^ (same_bits<BitsOf<V>>(other) & 0x80000000U));
}

inline constexpr float kPi = 3.14159265F;

// As atan2, to 1e-7. The polynomial is 4.4.49 of Abramowitz and Stegun.
template <typename V>
PIPELINE_HD V angle_of(V y, V x) {
  const V across = magnitude(x);
  const V up = magnitude(y);
  const V t = lesser(across, up) * inverse_of(greater(greater(across, up), splat<V>(1e-30F)));
  const V s = t * t;
  const V tail = 0.0964200441F + s * (-0.0559098861F + s * (0.0218612288F - s * 0.0040540580F));
  V angle =
      t * (0.9999993329F + s * (-0.3332985605F + s * (0.1994653599F + s * (-0.1390853351F + s * tail))));
  angle = up > across ? kPi / 2 - angle : angle;
  return with_sign_of(x < 0.0F ? kPi - angle : angle, y);
}

// Tables hold floats in fours, which a device reads at once.
template <typename V>
struct Quad {
  V v[4];
};

template <typename V>
PIPELINE_HD Quad<V> gather_quad(const float* table, IntOf<V> index) {
  if constexpr (std::is_arithmetic_v<V>) {
#ifdef __CUDA_ARCH__
    const float4 quad = __ldg(reinterpret_cast<const float4*>(table) + index);
    return {{quad.x, quad.y, quad.z, quad.w}};
#else
    const float* first = table + std::ptrdiff_t{4} * index;
    return {{first[0], first[1], first[2], first[3]}};
#endif
  } else {
    return {{gather<V>(table, index * 4), gather<V>(table + 1, index * 4), gather<V>(table + 2, index * 4),
             gather<V>(table + 3, index * 4)}};
  }
}

}  // namespace pipeline
