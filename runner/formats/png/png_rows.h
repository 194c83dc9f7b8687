#pragma once

#include <cstddef>
#include <cstdint>

#include "runner/frame/picture.h"

// PNG's row filters. Filtered, each row is the filter's number followed by its residuals.
namespace pipeline {

enum class PngFilter : std::uint8_t { none, sub, up, average, paeth };

inline constexpr int kPngFilters = 5;

// Paeth's predictor in arithmetic that never leaves 8 bits, so that a vector holds 32 of them.
PIPELINE_HD std::uint8_t paeth_prediction(std::uint8_t left, std::uint8_t up, std::uint8_t corner) {
  const std::uint8_t low = left < up ? left : up;
  const std::uint8_t high = left < up ? up : left;
  const std::uint8_t inside = corner < low ? low : corner > high ? high : corner;
  const auto to_low = static_cast<std::uint8_t>(inside - low);
  const auto to_high = static_cast<std::uint8_t>(high - inside);
  // The gradient left + up - corner is as far from one neighbour as the corner is from the other.
  const std::uint8_t low_or_corner = to_high <= static_cast<std::uint8_t>(to_low >> 1) ? low : corner;
  return to_low <= static_cast<std::uint8_t>(to_high >> 1) ? high : low_or_corner;
}

PIPELINE_HD std::uint8_t png_residual(PngFilter filter, std::uint8_t value, std::uint8_t left,
                                      std::uint8_t up, std::uint8_t corner) {
  switch (filter) {
    case PngFilter::sub:
      return value - left;
    case PngFilter::up:
      return value - up;
    case PngFilter::average:
      return value - ((left & up) + ((left ^ up) >> 1));
    case PngFilter::paeth:
      return value - paeth_prediction(left, up, corner);
    default:
      return value;
  }
}

// A row takes the filter whose residuals cost least in all.
PIPELINE_HD std::uint8_t residual_cost(std::uint8_t residual) {
  const auto negated = static_cast<std::uint8_t>(-residual);
  return residual < negated ? residual : negated;
}

// `costs` is indexed by filter. Never `none`: on dark pictures it looks cheap and is not.
PIPELINE_HD PngFilter cheapest_filter(const std::uint32_t* costs) {
  int best = 1;
  for (int filter = 2; filter < kPngFilters; ++filter) {
    if (costs[filter] < costs[best]) best = filter;
  }
  return static_cast<PngFilter>(best);
}

PIPELINE_HD std::size_t filtered_bytes(const ImageFormat& format) {
  return format.bytes() + format.shape.height;
}

// `picture` has 8 or 16 bits and up to four channels. Without `choose`, every row gets the filter `none`.
HostBuffer filter_rows(const Picture& picture, bool choose, HostPool& pool);

// How far ahead of `pixels` the filtered rows must start when both are in one buffer.
inline constexpr std::size_t kUnfilterLead = 64;

// Both buffers need HostBuffer's slack. Returns false on meeting a filter that does not exist.
bool unfilter_rows(const std::uint8_t* filtered, const ImageFormat& format, std::uint8_t* pixels);

}  // namespace pipeline
