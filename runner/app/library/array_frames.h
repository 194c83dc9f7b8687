#pragma once

#include <cstdint>

#include "pipeline/array.h"
#include "runner/frame/strided.h"

namespace pipeline {

// A caller's array as frames: one picture or volume for each step along N and T. Time varies fastest.
class ArrayFrames {
 public:
  // Throws UsageError.
  ArrayFrames(ArrayLayout layout, const void* data, std::uint64_t max_pixels);

  const ArrayLayout& layout() const { return layout_; }
  const ImageFormat& format() const { return format_; }
  // Floats where the samples count in their own units.
  ImageFormat format_for_stages() const;
  bool has_own_units() const { return layout_.scale == SampleScale::own_units; }

  // 1 for an axis that it lacks.
  std::int64_t size_along(char axis) const;
  std::int64_t count() const { return size_along('N') * size_along('T'); }
  // The frame at these steps. Along an axis of size 1, any step gives the same.
  StridedSamples frame(std::int64_t n, std::int64_t t) const;

  // Of the array that holds `result` for each frame.
  ArrayLayout layout_of(const ImageFormat& result) const;

 private:
  std::int64_t stride_along(char axis) const;

  ArrayLayout layout_;
  std::byte* data_;
  ImageFormat format_;
};

// Throws UsageError.
PixelType pixel_type(SampleType type);

}  // namespace pipeline
