#pragma once

// Copies between a caller's array and a packed picture. The host and the device share this source.

#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "stages/core/sample.h"

namespace pipeline {

// One picture or volume. The strides count samples.
struct StridedSamples {
  std::byte* data = nullptr;
  PixelType type = PixelType::float32;
  std::int64_t z = 0;
  std::int64_t y = 0;
  std::int64_t x = 0;
  std::int64_t channel = 0;

  PIPELINE_HD std::int64_t offset(int at_z, int at_y, int at_x) const {
    return at_z * z + at_y * y + at_x * x;
  }
};

inline StridedSamples packed_samples(std::byte* data, const ImageFormat& format) {
  const auto row = static_cast<std::int64_t>(format.shape.row_samples());
  return {data, format.type, row * format.shape.height, row, format.shape.channels, 1};
}

// Values keep their units. They are rounded and clipped as convert() does it.
struct StridedCopy {
  Shape shape;
  StridedSamples from;
  StridedSamples to;
  bool replaces_non_finite = false;  // NaN with 0 and infinity with 65504, as for a file.
  Rounding rounding = Rounding::nearest;

  // `row` counts through the slices.
  PIPELINE_HD void copy_pixel(int row, int x) const {
    const int z = row / shape.height;
    const int y = row % shape.height;
    const std::int64_t source = from.offset(z, y, x);
    const std::int64_t target = to.offset(z, y, x);
    if (from.type == to.type && from.type == PixelType::uint8)
      return copy_alike<std::uint8_t>(source, target);
    if (from.type == to.type && from.type == PixelType::float32) return copy_alike<float>(source, target);
    for (int channel = 0; channel < shape.channels; ++channel)
      store(load(source + channel * from.channel), target + channel * to.channel);
  }

 private:
  // The usual types, without the way through doubles.
  template <typename T>
  PIPELINE_HD void copy_alike(std::int64_t source, std::int64_t target) const {
    for (int channel = 0; channel < shape.channels; ++channel, source += from.channel, target += to.channel) {
      const T value = reinterpret_cast<const T*>(from.data)[source];
      if (std::is_integral_v<T> || (value >= -FLT_MAX && value <= FLT_MAX)) {
        reinterpret_cast<T*>(to.data)[target] = value;
      } else {
        store(load(source), target);
      }
    }
  }

  // A double holds every value of every type.
  PIPELINE_HD double load(std::int64_t offset) const {
    double value = 0;
    with_sample_type(from.type, [&](auto type) {
      using T = decltype(type);
      using Wider = std::conditional_t<std::is_same_v<T, Half>, float, T>;
      value = static_cast<Wider>(reinterpret_cast<const T*>(from.data)[offset]);
    });
    if (!replaces_non_finite || is_finite(value)) return value;
    if (value > 0) return kLargestFinite<Half>;
    return value < 0 ? -kLargestFinite<Half> : 0;
  }

  PIPELINE_HD void store(double value, std::int64_t offset) const {
    with_sample_type(to.type, [&](auto type) {
      using T = decltype(type);
      T& sample = reinterpret_cast<T*>(to.data)[offset];
      if constexpr (std::is_integral_v<T>) {
        constexpr double kTop = kWhite<T>;
        sample = static_cast<T>(within(biased(value), std::is_signed_v<T> ? -kTop - 1 : 0, kTop));
      } else if constexpr (std::is_same_v<T, double>) {
        sample = value;
      } else {
        constexpr double kTop = kLargestFinite<T>;
        sample = static_cast<T>(static_cast<float>(is_finite(value) ? within(value, -kTop, kTop) : value));
      }
    });
  }

  // So that a cast, which cuts toward zero, rounds.
  PIPELINE_HD double biased(double value) const {
    constexpr double kUnderHalf = 0.49999999999999994;
    const double size = value < 0 ? -value : value;
    const double bias = rounding == Rounding::nearest ? kUnderHalf : within(size * 0x1p-22, 0, 1.0 / 32);
    return value < 0 ? value - bias : value + bias;
  }

  PIPELINE_HD static bool is_finite(double value) { return value >= -DBL_MAX && value <= DBL_MAX; }

  // NaN gives 0.
  PIPELINE_HD static double within(double value, double lowest, double highest) {
    if (value >= lowest) return value > highest ? highest : value;
    return value < lowest ? lowest : 0;
  }
};

inline void copy_on_host(const StridedCopy& copy) {
  for (int row = 0; row < copy.shape.rows(); ++row) {
    for (int x = 0; x < copy.shape.width; ++x) copy.copy_pixel(row, x);
  }
}

}  // namespace pipeline
