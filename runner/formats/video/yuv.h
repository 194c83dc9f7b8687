#pragma once

// Between Encoding::yuv and float RGB, a sample at a time, for the host and the device alike. Nothing is
// clipped on the way in, so colours outside the RGB cube come back out.

#include <cstddef>
#include <cstdint>

#include "runner/frame/picture.h"
#include "stages/core/lanes.h"

namespace pipeline {

// The three planes of a picture, one after the other with no padding.
class YuvPlanes {
 public:
  YuvPlanes(const Shape& shape, const YuvLayout& layout) : shape_(shape), layout_(layout) {
    const auto step = static_cast<float>(1 << (layout.bits - 8));
    top_ = static_cast<float>((1 << layout.bits) - 1);
    black_ = layout.full_range ? 0 : 16 * step;
    luma_range_ = layout.full_range ? top_ : 219 * step;
    chroma_range_ = layout.full_range ? top_ : 224 * step;
    neutral_ = 128 * step;
  }

  PIPELINE_HD int width(int plane) const {
    return plane == 0 ? shape_.width : (shape_.width + layout_.subsampling.x - 1) / layout_.subsampling.x;
  }
  PIPELINE_HD int height(int plane) const {
    return plane == 0 ? shape_.height : (shape_.height + layout_.subsampling.y - 1) / layout_.subsampling.y;
  }
  PIPELINE_HD int sample_bytes() const { return layout_.bits > 8 ? 2 : 1; }
  // In samples. Plane 3 starts at the end.
  PIPELINE_HD std::size_t start(int plane) const {
    return plane == 0 ? 0 : shape_.pixels() + static_cast<std::size_t>(plane - 1) * width(1) * height(1);
  }
  std::size_t bytes() const { return start(3) * sample_bytes(); }

  // Chroma is interpolated between its sites.
  PIPELINE_HD void to_rgb(const std::byte* yuv, int x, int y, float* rgb) const {
    const Between across = between(x, layout_.subsampling.x, layout_.is_cosited_x, width(1));
    const Between down = layout_.has_fields
                             ? within_field(y)
                             : between(y, layout_.subsampling.y, layout_.is_cosited_y, height(1));
    const auto chroma = [&](int plane) {
      const auto row = [&](int j) {
        const float first = read(yuv, plane, across.first, j);
        return first + across.share * (read(yuv, plane, across.second, j) - first);
      };
      const float upper = row(down.first);
      return (upper + down.share * (row(down.second) - upper) - neutral_) * (2 / chroma_range_);
    };
    const float luma = (read(yuv, 0, x, y) - black_) * (1 / luma_range_);
    const float red = (1 - layout_.red_share) * chroma(2);
    const float blue = (1 - layout_.blue_share) * chroma(1);
    float* out = rgb + 3 * (static_cast<std::size_t>(y) * shape_.width + x);
    out[0] = luma + red;
    out[1] = luma - (layout_.red_share * red + layout_.blue_share * blue) * (1 / green_share());
    out[2] = luma + blue;
  }

  // Writes chroma site (x, y), a weighted mean of the pixels around it, and the luma of its own pixels.
  PIPELINE_HD void from_rgb(const float* rgb, int x, int y, std::byte* yuv) const {
    const Subsampling step = layout_.subsampling;
    float mean[3] = {};
    for (int j = layout_.is_cosited_y ? 1 - step.y : 0; j < step.y; ++j) {
      const int field = y % 2;
      const int row =
          layout_.has_fields ? 2 * (y + j) - field : clamped(y * step.y + j, 0, shape_.height - 1);
      const float row_share =
          layout_.has_fields ? (j == field ? 0.75F : 0.25F) : weight(j, step.y, layout_.is_cosited_y);
      for (int i = layout_.is_cosited_x ? 1 - step.x : 0; i < step.x; ++i) {
        const int column = clamped(x * step.x + i, 0, shape_.width - 1);
        const float* pixel = rgb + 3 * (static_cast<std::size_t>(row) * shape_.width + column);
        const float share = weight(i, step.x, layout_.is_cosited_x) * row_share;
        for (int c = 0; c < 3; ++c) mean[c] += share * pixel[c];
        if (i >= 0 && j >= 0) write(yuv, 0, column, row, black_ + luma_range_ * luma_of(pixel));
      }
    }
    write(yuv, 1, x, y, neutral_ + chroma_range_ * (mean[2] - luma_of(mean)) / (2 - 2 * layout_.blue_share));
    write(yuv, 2, x, y, neutral_ + chroma_range_ * (mean[0] - luma_of(mean)) / (2 - 2 * layout_.red_share));
  }

  // Into planes that differ only in their depth or range.
  void copy_levels(const std::byte* yuv, const YuvPlanes& to, std::byte* result) const {
    for (int plane = 0; plane < 3; ++plane) {
      const float gain = plane == 0 ? to.luma_range_ / luma_range_ : to.chroma_range_ / chroma_range_;
      const float offset = plane == 0 ? to.black_ - gain * black_ : to.neutral_ - gain * neutral_;
      for (int y = 0; y < height(plane); ++y) {
        for (int x = 0; x < width(plane); ++x)
          to.write(result, plane, x, y, gain * read(yuv, plane, x, y) + offset);
      }
    }
  }

 private:
  struct Between {
    int first;
    int second;
    float share;  // Of the second.
  };

  PIPELINE_HD static Between between(int at, int step, bool is_cosited, int sites) {
    const float position = (static_cast<float>(at) - (is_cosited ? 0 : 0.5F * static_cast<float>(step - 1))) /
                           static_cast<float>(step);
    const int first = static_cast<int>(greater(position, 0.0F));
    return {first, lesser(first + 1, sites - 1), greater(position - static_cast<float>(first), 0.0F)};
  }

  // A site lies a quarter of the way between two rows of the top field, and three quarters in the bottom one.
  PIPELINE_HD Between within_field(int y) const {
    const int field = y % 2;
    const float position = greater(0.25F * (static_cast<float>(y - 2 * field) - 0.5F), 0.0F);
    const int site = static_cast<int>(position);
    return {2 * site + field, 2 * lesser(site + 1, height(1) / 2 - 1) + field,
            position - static_cast<float>(site)};
  }

  PIPELINE_HD static float weight(int offset, int step, bool is_cosited) {
    return static_cast<float>(is_cosited ? step - greater(offset, -offset) : step) /
           static_cast<float>(step * step);
  }

  PIPELINE_HD float green_share() const { return 1 - layout_.red_share - layout_.blue_share; }
  PIPELINE_HD float luma_of(const float* rgb) const {
    return layout_.red_share * rgb[0] + green_share() * rgb[1] + layout_.blue_share * rgb[2];
  }
  PIPELINE_HD std::size_t index(int plane, int x, int y) const {
    return start(plane) + static_cast<std::size_t>(y) * width(plane) + x;
  }

  PIPELINE_HD float read(const std::byte* yuv, int plane, int x, int y) const {
    const std::size_t at = index(plane, x, y);
    return layout_.bits > 8 ? reinterpret_cast<const std::uint16_t*>(yuv)[at]
                            : static_cast<std::uint8_t>(yuv[at]);
  }

  PIPELINE_HD void write(std::byte* yuv, int plane, int x, int y, float level) const {
    const auto rounded = static_cast<std::uint16_t>(clamped(level + 0.5F, 0.0F, top_));
    if (layout_.bits > 8) {
      reinterpret_cast<std::uint16_t*>(yuv)[index(plane, x, y)] = rounded;
    } else {
      yuv[index(plane, x, y)] = static_cast<std::byte>(rounded);
    }
  }

  Shape shape_;
  YuvLayout layout_;
  float top_;
  float black_;
  float luma_range_;
  float chroma_range_;
  float neutral_;
};

}  // namespace pipeline
