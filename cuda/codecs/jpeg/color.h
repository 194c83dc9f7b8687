#pragma once

#include <cstddef>
#include <cstdint>

#include "runner/frame/picture.h"

// From a JPEG's planes to pixels, in libjpeg's arithmetic.
namespace pipeline {

struct JpegPlanes {
  std::uint8_t* luma = nullptr;
  std::uint8_t* blue = nullptr;
  std::uint8_t* red = nullptr;
  std::size_t luma_pitch = 0;
  std::size_t chroma_pitch = 0;
  Shape shape;
  Subsampling subsampling;
};

// The sample next to the one that covers `position`, on the side of it that the pixel lies.
PIPELINE_HD int farther_sample(int position, int pixels) {
  const int sample = position / 2 + (position % 2 == 0 ? -1 : 1);
  return sample < 0 || 2 * sample >= pixels ? position / 2 : sample;
}

// Weights 3 and 1 along each halved axis, with rounding that alternates from pixel to pixel.
PIPELINE_HD int chroma_at(const JpegPlanes& planes, const std::uint8_t* plane, int x, int y) {
  const std::uint8_t* near_row = plane + y / planes.subsampling.y * planes.chroma_pitch;
  if (planes.subsampling.x == 1) return near_row[x];
  const int far_x = farther_sample(x, planes.shape.width);
  const int near_sum = 3 * near_row[x / 2] + near_row[far_x];
  if (planes.subsampling.y == 1) return (near_sum + 1 + x % 2) >> 2;
  const std::uint8_t* far_row = plane + farther_sample(y, planes.shape.height) * planes.chroma_pitch;
  return (3 * near_sum + 3 * far_row[x / 2] + far_row[far_x] + 8 - x % 2) >> 4;
}

PIPELINE_HD void convert_pixel(const JpegPlanes& planes, int x, int y, std::uint8_t* pixel) {
  const int luma = planes.luma[y * planes.luma_pitch + x];
  if (planes.shape.channels == 1) {
    pixel[0] = luma;
    return;
  }
  const int blue = chroma_at(planes, planes.blue, x, y) - 128;
  const int red = chroma_at(planes, planes.red, x, y) - 128;
  // JFIF's 1.402, 0.34414, 0.71414 and 1.772, in units of 2^-16.
  const int offsets[3] = {91881 * red, -22554 * blue - 46802 * red, 116130 * blue};
  for (int channel = 0; channel < 3; ++channel) {
    const int value = luma + ((offsets[channel] + 32768) >> 16);
    pixel[channel] = value < 0 ? 0 : value > 255 ? 255 : value;
  }
}

}  // namespace pipeline
