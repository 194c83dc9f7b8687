#pragma once

// Between stored samples and the floats that stages work in.

#include <cfloat>
#include <cstdint>

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

#include "stages/core/image.h"
#include "stages/core/lanes.h"

namespace pipeline {

#ifdef __CUDACC__
using Half = __half;
#else
using Half = _Float16;
#endif

// Calls function(T{}) for the C++ type T of `type`.
template <typename Function>
PIPELINE_HD void with_sample_type(PixelType type, const Function& function) {
  switch (type) {
    case PixelType::uint8:
      return function(std::uint8_t{});
    case PixelType::int8:
      return function(std::int8_t{});
    case PixelType::uint16:
      return function(std::uint16_t{});
    case PixelType::int16:
      return function(std::int16_t{});
    case PixelType::uint32:
      return function(std::uint32_t{});
    case PixelType::int32:
      return function(std::int32_t{});
    case PixelType::half:
      return function(Half{});
    case PixelType::float32:
      return function(float{});
    case PixelType::float64:
      return function(double{});
  }
}

template <typename T>
inline constexpr std::uint32_t kWhite =
    ~std::uint32_t{0} >> (32 - 8 * sizeof(T) + (std::is_signed_v<T> ? 1 : 0));

template <typename T>
PIPELINE_HD float to_intensity(T sample) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<float>(sample) * (1.0F / static_cast<float>(kWhite<T>));
  } else if constexpr (std::is_same_v<T, double>) {
    return static_cast<float>(sample > FLT_MAX ? FLT_MAX : (sample < -FLT_MAX ? -FLT_MAX : sample));
  } else {
    return static_cast<float>(sample);
  }
}

// Truncation forgives this much of a level, or float error would turn 100 into 99.
PIPELINE_HD constexpr float truncation_slack(PixelType type) {
  return size_of(type) == 1 ? 1.0F / 1024 : 1.0F / 32;
}

struct Quantizer {
  float bias = 0.5F;             // Added before rounding down to a level.
  bool keep_non_finite = false;  // Otherwise NaN becomes 0, and infinity the largest finite value.
};

template <typename T>
inline constexpr float kLargestFinite = std::is_same_v<T, Half> ? 65504.0F : FLT_MAX;

template <typename V>
PIPELINE_HD V limited(V value, float largest, bool keep_non_finite) {
  const V inside = clamped(value, -largest, largest);
  if (keep_non_finite) return magnitude(value) <= FLT_MAX ? inside : value;
  return value == value ? inside : V{};  // NOLINT(misc-redundant-expression): false for NaN.
}

template <typename T>
PIPELINE_HD T from_intensity(float value, Quantizer quantizer) {
  if constexpr (!std::is_integral_v<T>) {
    return static_cast<T>(limited(value, kLargestFinite<T>, quantizer.keep_non_finite));
  } else if constexpr (std::is_unsigned_v<T> && sizeof(T) < 4) {
    return static_cast<T>(static_cast<int>(clamped(value, 0.0F, 1.0F) * kWhite<T> + quantizer.bias));
  } else {
    constexpr double kTop = kWhite<T>;
    const double level =
        clamped<double>(limited(value, 2.0F, false) * kTop, std::is_signed_v<T> ? -kTop - 1 : 0, kTop);
    return static_cast<T>(level < 0 ? level - quantizer.bias : level + quantizer.bias);
  }
}

}  // namespace pipeline
