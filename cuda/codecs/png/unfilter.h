#pragma once

#include "cuda/codecs/phases/phases.h"
#include "runner/formats/png/png_rows.h"

namespace pipeline {

inline constexpr int kUnfilterSide = 64;

struct UnfilterOperands {
  const std::uint8_t* filtered;
  ImageFormat format;
  std::uint8_t* pixels;
  std::uint32_t* progress;  // Zeros: the count of bands that have started, then each band's finished tiles.
  std::uint32_t* is_flawed;
};

// Undoes PNG's filters along a wavefront. A block takes a band of rows, and a thread one of a pixel's kPixel
// bytes in one row. Each row lags a pixel behind the one above, so a tile leans to the left.
template <int kPixel>
struct UnfilterKernel : UnfilterOperands {
  static constexpr int kSide = kUnfilterSide;
  static constexpr int kThreads = kSide * kPixel;
  static constexpr int kRowsAtOnce = 16;  // Their loads wait together.

  struct Shared {
    // The first row and column hold what precedes the tile. A row has an odd number of words, for the banks.
    std::uint8_t tile[kSide + 1][((kSide + 1) * kPixel + 3) / 4 * 4 | 4];
    std::uint32_t band;
  };

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& shared) const {
    // Bands are handed out in order, so a block waits only for one that is already running.
    block.first_thread([&] { shared.band = atomic_add(progress, 1U); });
    const std::uint32_t band = shared.band;
    const int top = static_cast<int>(band) * kSide;
    const int rows = format.shape.height - top < kSide ? format.shape.height - top : kSide;
    const bool needs_above = band > 0 && filtered_row(top)[0] > static_cast<int>(PngFilter::sub);
    const std::uint32_t tiles = (format.shape.width + 2 * kSide - 2) / kSide;
    const int row_bytes = format.shape.width * kPixel;
    const int swap = size_of(format.type) - 1;  // PNG has the high byte of a 16-bit sample first.

    auto lanes = block.template per_thread<Lane>();
    block.each_thread([&](int thread) {
      const std::uint8_t filter = thread / kPixel < rows ? filtered_row(top + thread / kPixel)[0] : 0;
      if (filter >= kPngFilters) atomic_or(is_flawed, 1);
      lanes[thread].filter = static_cast<PngFilter>(filter);
    });
    for (std::uint32_t tile = 0; tile < tiles; ++tile) {
      const int start = static_cast<int>(tile) * kThreads;
      if (needs_above) block.first_thread([&] { wait_for(band - 1, std::min(tile + 2, tiles)); });
      block.each_thread([&](int thread) {
        const bool has_above = needs_above && start + thread < row_bytes;
        shared.tile[0][thread] = has_above ? load_fresh(pixel_row(top - 1) + ((start + thread) ^ swap)) : 0;
        shared.tile[1 + thread / kPixel][thread % kPixel] = lanes[thread].left;
        PIPELINE_NO_UNROLL
        for (int first = 0; first < kSide; first += kRowsAtOnce) {
          std::uint8_t residuals[kRowsAtOnce];
          PIPELINE_UNROLL
          for (int i = 0; i < kRowsAtOnce; ++i) {
            const int at = start + thread - (first + i) * kPixel;
            residuals[i] =
                first + i < rows && at >= 0 && at < row_bytes ? filtered_row(top + first + i)[1 + at] : 0;
          }
          PIPELINE_UNROLL
          for (int i = 0; i < kRowsAtOnce; ++i) shared.tile[1 + first + i][kPixel + thread] = residuals[i];
        }
      });
      block.in_steps(kSide, [&](int thread, int step) {
        const int at = step * kPixel + thread % kPixel;
        lanes[thread].restore(shared.tile[1 + thread / kPixel][kPixel + at],
                              shared.tile[thread / kPixel][at]);
      });
      block.each_thread([&](int thread) {
        for (int row = 0; row < rows; ++row) {
          const int at = start + thread - row * kPixel;
          if (at >= 0 && at < row_bytes)
            pixel_row(top + row)[at ^ swap] = shared.tile[1 + row][kPixel + thread];
        }
        fence();
      });
      block.first_thread([&] { store_fresh(&progress[1 + band], tile + 1); });
    }
  }

 private:
  struct Lane {
    PngFilter filter;
    std::uint8_t left;
    std::uint8_t corner;

    PIPELINE_HD void restore(std::uint8_t& byte, std::uint8_t up) {
      left = byte - png_residual(filter, 0, left, up, corner);
      corner = up;
      byte = left;
    }
  };

  PIPELINE_HD const std::uint8_t* filtered_row(int y) const {
    return filtered + y * (std::size_t{kPixel} * format.shape.width + 1);
  }
  PIPELINE_HD std::uint8_t* pixel_row(int y) const {
    return pixels + y * (std::size_t{kPixel} * format.shape.width);
  }

  PIPELINE_HD void wait_for(std::uint32_t band, std::uint32_t tiles) const {
    while (load_fresh(&progress[1 + band]) < tiles) {
    }
    fence();
  }
};

}  // namespace pipeline
