#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "stages/core/host_device.h"

namespace pipeline {

enum class PixelType : std::uint8_t { uint8, int8, uint16, int16, uint32, int32, half, float32, float64 };

enum class Rounding : std::uint8_t { nearest, truncate };

PIPELINE_HD constexpr int size_of(PixelType type) {
  switch (type) {
    case PixelType::uint8:
    case PixelType::int8:
      return 1;
    case PixelType::uint16:
    case PixelType::int16:
    case PixelType::half:
      return 2;
    case PixelType::float64:
      return 8;
    default:
      return 4;
  }
}

PIPELINE_HD constexpr bool is_integer(PixelType type) { return type < PixelType::half; }

// The stored value that stands for intensity 1.
PIPELINE_HD constexpr double white_of(PixelType type) {
  switch (type) {
    case PixelType::uint8:
      return 255;
    case PixelType::int8:
      return 127;
    case PixelType::uint16:
      return 65535;
    case PixelType::int16:
      return 32767;
    case PixelType::uint32:
      return 4294967295.0;
    case PixelType::int32:
      return 2147483647;
    default:
      return 1;
  }
}

// As a config spells it: "uint8", "half", "float", "double".
std::string_view name_of(PixelType type);

// Samples are interleaved and tightly packed: channel, then x, then y, then z.
struct Shape {
  int width = 0;
  int height = 0;
  int channels = 0;
  int depth = 1;

  PIPELINE_HD bool is_volume() const { return depth > 1; }
  // A volume's slices lie one below the other.
  PIPELINE_HD int rows() const { return height * depth; }
  PIPELINE_HD std::size_t row_samples() const { return static_cast<std::size_t>(width) * channels; }
  PIPELINE_HD std::size_t pixels() const { return static_cast<std::size_t>(width) * height * depth; }
  PIPELINE_HD std::size_t samples() const { return pixels() * channels; }
  bool operator==(const Shape&) const = default;
};

// An alpha channel follows the colour: it is channel 1 of a grey image and channel 3 of an RGB one.
enum class Alpha : std::uint8_t { none, straight, premultiplied };

struct ImageFormat {
  Shape shape;
  PixelType type = PixelType::float32;
  Alpha alpha = Alpha::none;

  // -1 without alpha.
  PIPELINE_HD int alpha_channel() const {
    if (alpha == Alpha::none) return -1;
    return shape.channels < 4 ? 1 : 3;
  }
  PIPELINE_HD std::size_t row_bytes() const { return shape.row_samples() * size_of(type); }
  PIPELINE_HD std::size_t bytes() const { return shape.samples() * size_of(type); }
  bool operator==(const ImageFormat&) const = default;
};

// "1920x1080, 3 channels, uint8"
std::string describe(const ImageFormat& format);

}  // namespace pipeline
