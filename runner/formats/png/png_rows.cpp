#include "runner/formats/png/png_rows.h"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "runner/formats/row_edits.h"
#include "runner/formats/vector_clones.h"
#include "runner/frame/buffers.h"

namespace pipeline {
namespace {

// The longest pixel: four channels of 16 bits.
constexpr std::size_t kMaxPixel = 8;

// Each of `row` and `above` has a pixel of zeros before it.
struct RowPair {
  const std::uint8_t* row;
  const std::uint8_t* above;
  std::ptrdiff_t bytes;
  int pixel;

  PIPELINE_HD std::uint8_t residual(PngFilter filter, std::ptrdiff_t i) const {
    return png_residual(filter, row[i], row[i - pixel], above[i], above[i - pixel]);
  }
};

PIPELINE_CODEC_CLONES PngFilter choose_filter(RowPair rows) {
  // residual_cost() as the distance from 128 once shifted there, which is one instruction for 32 bytes. The
  // compiler sees that only if it does not know the number.
  const volatile std::uint8_t hidden_middle = 128;
  const std::uint8_t middle = hidden_middle;
  const auto cost_at = [&](PngFilter filter, std::ptrdiff_t i) PIPELINE_INLINE {
    return __builtin_abs(static_cast<std::uint8_t>(rows.residual(filter, i) + 128) - middle);
  };
  int sub = 0;
  int up = 0;
  int average = 0;
  int paeth = 0;
  for (std::ptrdiff_t i = 0; i < rows.bytes; ++i) {
    sub += cost_at(PngFilter::sub, i);
    up += cost_at(PngFilter::up, i);
    average += cost_at(PngFilter::average, i);
    paeth += cost_at(PngFilter::paeth, i);
  }
  const std::array<int, kPngFilters> costs = {0, sub, up, average, paeth};
  return cheapest_filter(std::bit_cast<std::array<std::uint32_t, kPngFilters>>(costs).data());
}

PIPELINE_CODEC_CLONES void apply_filter(RowPair rows, PngFilter filter, std::uint8_t* __restrict residuals) {
  // Unrolled, so that each filter gets a loop of its own.
#pragma GCC unroll 5
  for (int each = 0; each < kPngFilters; ++each) {
    if (each != static_cast<int>(filter)) continue;
    for (std::ptrdiff_t i = 0; i < rows.bytes; ++i)
      residuals[i] = rows.residual(static_cast<PngFilter>(each), i);
  }
}

// One pixel, with whatever follows it in the lanes that it does not fill.
using Pixel = std::uint8_t __attribute__((vector_size(kMaxPixel)));
using WidePixel = std::int16_t __attribute__((vector_size(2 * kMaxPixel)));

PIPELINE_HD Pixel load_pixel(const std::uint8_t* at) {
  Pixel pixel;
  std::memcpy(&pixel, at, sizeof pixel);
  return pixel;
}

PIPELINE_HD WidePixel load_wide(const std::uint8_t* at) {
  return __builtin_convertvector(load_pixel(at), WidePixel);
}

PIPELINE_HD void store_pixel(std::uint8_t* at, Pixel pixel) { std::memcpy(at, &pixel, sizeof pixel); }

PIPELINE_HD WidePixel paeth_prediction(WidePixel left, WidePixel up, WidePixel corner) {
  const WidePixel low = left < up ? left : up;
  const WidePixel high = left < up ? up : left;
  const WidePixel threshold = corner * 3 - up - left;
  return threshold <= low ? high : high <= threshold ? low : corner;
}

// `row` may overlap `residuals` from below.
PIPELINE_CODEC_CLONES void unfilter_row(PngFilter filter, const std::uint8_t* residuals,
                                        const std::uint8_t* above, std::size_t bytes, std::size_t pixel,
                                        std::uint8_t* row) {
  if (filter == PngFilter::none) {
    std::memmove(row, residuals, bytes);
  } else if (filter == PngFilter::up) {
    for (std::size_t i = 0; i < bytes; ++i) row[i] = residuals[i] + above[i];
  } else if (filter == PngFilter::sub) {
    Pixel left = {};
    for (std::size_t i = 0; i < bytes; i += pixel) {
      left += load_pixel(residuals + i);
      store_pixel(row + i, left);
    }
  } else {
    WidePixel left = {};
    WidePixel corner = {};
    for (std::size_t i = 0; i < bytes; i += pixel) {
      const WidePixel up = load_wide(above + i);
      const WidePixel prediction =
          filter == PngFilter::average ? (left + up) >> 1 : paeth_prediction(left, up, corner);
      left = (load_wide(residuals + i) + prediction) & 0xff;
      corner = up;
      store_pixel(row + i, __builtin_convertvector(left, Pixel));
    }
  }
}

}  // namespace

HostBuffer filter_rows(const Picture& picture, bool choose, HostPool& pool) {
  const ImageFormat& format = picture.format;
  const std::size_t bytes = format.row_bytes();
  HostBuffer filtered = pool.allocate(filtered_bytes(format));
  Bytes row(kMaxPixel + bytes);
  Bytes above(row.size());
  for (std::size_t y = 0; y < static_cast<std::size_t>(format.shape.height); ++y) {
    std::swap(row, above);
    copy_swapping_bytes(data_of(picture.bytes) + y * bytes, bytes, size_of(format.type), &row[kMaxPixel]);
    const RowPair rows = {&row[kMaxPixel], &above[kMaxPixel], static_cast<std::ptrdiff_t>(bytes),
                          format.shape.channels * size_of(format.type)};
    const PngFilter filter = choose ? choose_filter(rows) : PngFilter::none;
    std::uint8_t* to = data_of(filtered) + y * (bytes + 1);
    to[0] = static_cast<std::uint8_t>(filter);
    apply_filter(rows, filter, to + 1);
  }
  return filtered;
}

bool unfilter_rows(const std::uint8_t* filtered, const ImageFormat& format, std::uint8_t* pixels) {
  const std::size_t bytes = format.row_bytes();
  const int sample = size_of(format.type);
  const Bytes zeros(bytes + kMaxPixel);
  const std::uint8_t* above = zeros.data();
  for (std::size_t y = 0; y < static_cast<std::size_t>(format.shape.height); ++y, filtered += bytes + 1) {
    if (filtered[0] >= kPngFilters) return false;
    std::uint8_t* row = pixels + y * bytes;
    unfilter_row(static_cast<PngFilter>(filtered[0]), filtered + 1, above, bytes,
                 static_cast<std::size_t>(format.shape.channels) * sample, row);
    above = row;
  }
  copy_swapping_bytes(pixels, format.bytes(), sample, pixels);
  return true;
}

}  // namespace pipeline
