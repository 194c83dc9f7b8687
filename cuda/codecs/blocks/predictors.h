#pragma once

// Between pixels and the data of RowBlocks, in both directions.

#include "cuda/codecs/phases/phases.h"
#include "runner/frame/picture.h"

namespace pipeline {

// A RowBlocks and its picture's format, as a kernel takes them.
struct BlockGeometry {
  BlockGeometry(const ImageFormat& picture, const RowBlocks& blocks)
      : width(picture.shape.width),
        height(picture.shape.height),
        channels(picture.shape.channels),
        sample_bytes(size_of(picture.type)),
        rows_in_block(blocks.rows),
        has_differences(blocks.coding == RowBlocks::Coding::differences),
        exponent(picture.type == PixelType::half ? 0x7c00 : 0x7f80) {
    std::ranges::copy(blocks.planes, planes);
    if (is_integer(picture.type)) return;
    if (blocks.finite_channels.empty()) finite_channels = UINT64_MAX;
    for (const int channel : blocks.finite_channels) finite_channels |= std::uint64_t{1} << channel;
  }

  // `upper` is a sample's upper 16 bits.
  PIPELINE_HD bool must_be_replaced(std::uint32_t upper, std::uint32_t channel) const {
    return (upper & exponent) == exponent && (finite_channels >> channel & 1) != 0;
  }

  std::uint32_t width;
  std::uint32_t height;
  std::uint32_t channels;
  std::uint32_t sample_bytes;
  std::uint32_t rows_in_block;
  bool has_differences;
  std::uint32_t exponent;
  std::uint64_t finite_channels = 0;
  std::uint8_t planes[RowBlocks::kMaxChannels] = {};
};

// One block of an OpenEXR file, counted in units of two bytes.
class ExrBlock {
 public:
  static constexpr std::uint32_t kBias = 128;

  struct Place {
    std::uint32_t unit;  // Among the picture's.
    std::uint32_t channel;
    bool is_upper;
  };

  PIPELINE_HD ExrBlock(const BlockGeometry& geometry, std::uint32_t index)
      : geometry_(geometry), shift_(geometry.sample_bytes / 4) {
    const std::uint32_t top = index * geometry.rows_in_block;
    const std::uint32_t row_units = geometry.width * geometry.channels << shift_;
    first_unit = top * row_units;
    units = std::min(geometry.rows_in_block, geometry.height - top) * row_units;
  }

  // `unit` counts in the file's order, from the start of the block.
  PIPELINE_HD Place place_of(std::uint32_t unit) const {
    const std::uint32_t sample = unit >> shift_;
    const std::uint32_t plane = sample / geometry_.width;
    const std::uint32_t channel = geometry_.planes[plane % geometry_.channels];
    const std::uint32_t pixel = plane / geometry_.channels * geometry_.width + sample % geometry_.width;
    return {first_unit + ((pixel * geometry_.channels + channel) << shift_) + (unit & shift_), channel,
            (unit & shift_) == shift_};
  }

  std::uint32_t first_unit;
  std::uint32_t units;

 private:
  const BlockGeometry& geometry_;
  std::uint32_t shift_;  // 0 for halves, 1 for floats.
};

// A block of threads takes a row.
struct ExrPredictKernel {
  static constexpr int kThreads = 256;
  using Shared = NothingShared;

  BlockGeometry geometry;
  const std::uint16_t* pixels;
  std::uint8_t* data;

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& /*shared*/) const {
    const ExrBlock exr(geometry, block.index() / geometry.rows_in_block);
    const std::uint32_t row_units = geometry.width * geometry.channels * geometry.sample_bytes / 2;
    const std::uint32_t first = block.index() % geometry.rows_in_block * row_units;
    std::uint8_t* lows = data + 2 * exr.first_unit;
    const auto read = [&](std::uint32_t unit) -> std::uint32_t { return pixels[exr.place_of(unit).unit]; };
    block.each_thread([&](int thread) {
      for (std::uint32_t unit = first + thread; unit < first + row_units; unit += kThreads) {
        // The odd bytes follow the last even one.
        const std::uint32_t before = unit > 0 ? read(unit - 1) : read(exr.units - 1) << 8 | ExrBlock::kBias;
        const std::uint32_t value = read(unit);
        lows[unit] = value - before + ExrBlock::kBias;
        lows[exr.units + unit] = (value >> 8) - (before >> 8) + ExrBlock::kBias;
      }
    });
  }
};

// A block of threads takes a block of the file. It sums the even and the odd bytes side by side.
struct ExrRestoreKernel {
  static constexpr int kThreads = 512;
  static constexpr std::uint32_t kUnitsForThread = 8;

  struct Shared {
    std::uint64_t sums[kThreads + 1];  // Of the even bytes in the lower half, of the odd in the upper.
  };

  BlockGeometry geometry;
  const std::uint8_t* data;
  std::uint16_t* pixels;
  std::uint32_t* is_flawed;

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& shared) const {
    const ExrBlock exr(geometry, block.index());
    const std::uint8_t* lows = data + 2 * exr.first_unit;
    const auto step_at = [&](std::uint32_t unit) {
      return std::uint64_t{lows[exr.units + unit] ^ ExrBlock::kBias} << 32 | (lows[unit] ^ ExrBlock::kBias);
    };
    block.each_thread([&](int thread) {
      std::uint32_t sum = 0;
      for (std::uint32_t unit = thread; unit < exr.units; unit += kThreads)
        sum += lows[unit] ^ ExrBlock::kBias;
      shared.sums[thread] = sum;
    });
    exclusive_sums<kThreads>(block, shared.sums);
    std::uint64_t so_far = (shared.sums[kThreads] + ExrBlock::kBias) << 32 | ExrBlock::kBias;

    for (std::uint32_t start = 0; start < exr.units; start += kThreads * kUnitsForThread) {
      const auto for_own_units = [&](int thread, const auto& visit) {
        PIPELINE_UNROLL
        for (std::uint32_t i = 0; i < kUnitsForThread; ++i) {
          if (const std::uint32_t unit = start + thread * kUnitsForThread + i; unit < exr.units) visit(unit);
        }
      };
      block.each_thread([&](int thread) {
        std::uint64_t sum = 0;
        for_own_units(thread, [&](std::uint32_t unit) { sum += step_at(unit); });
        shared.sums[thread] = sum;
      });
      exclusive_sums<kThreads>(block, shared.sums);
      block.each_thread([&](int thread) {
        std::uint64_t sum = so_far + shared.sums[thread];
        for_own_units(thread, [&](std::uint32_t unit) {
          sum += step_at(unit);
          const auto value = static_cast<std::uint16_t>((sum >> 24 & 0xff00) | (sum & 0xff));
          const ExrBlock::Place place = exr.place_of(unit);
          pixels[place.unit] = value;
          if (place.is_upper && geometry.must_be_replaced(value, place.channel)) atomic_or(is_flawed, 1);
        });
      });
      so_far = (so_far + shared.sums[kThreads]) & 0xff000000ff;
    }
  }
};

// For TIFF, with samples as unsigned integers of their size. In both a block of threads takes a row.
template <typename Sample>
struct RowDifferencesKernel {
  static constexpr int kThreads = 256;
  using Shared = NothingShared;

  BlockGeometry geometry;
  const Sample* pixels;
  Sample* data;

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& /*shared*/) const {
    const std::uint32_t count = geometry.width * geometry.channels;
    const std::uint32_t first = block.index() * count;
    block.each_thread([&](int thread) {
      for (std::uint32_t i = thread; i < count; i += kThreads)
        data[first + i] =
            pixels[first + i] - (i < geometry.channels ? 0 : pixels[first + i - geometry.channels]);
    });
  }
};

template <typename Sample>
struct RowRestoreKernel {
  static constexpr int kThreads = 256;

  struct Shared {
    std::uint32_t sums[kThreads + 1];
  };

  BlockGeometry geometry;
  const Sample* data;
  Sample* pixels;
  std::uint32_t* is_flawed;

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& shared) const {
    const std::uint32_t run = (geometry.width + kThreads - 1) / kThreads;
    for (std::uint32_t channel = 0; channel < geometry.channels; ++channel) {
      const auto for_own_samples = [&](std::uint32_t thread, const auto& visit) {
        for (std::uint32_t x = thread * run; x < std::min((thread + 1) * run, geometry.width); ++x)
          visit((block.index() * geometry.width + x) * geometry.channels + channel);
      };
      if (geometry.has_differences) {
        block.each_thread([&](int thread) {
          std::uint32_t sum = 0;
          for_own_samples(thread, [&](std::uint32_t index) { sum += data[index]; });
          shared.sums[thread] = sum;
        });
        exclusive_sums<kThreads>(block, shared.sums);
      }
      block.each_thread([&](int thread) {
        std::uint32_t value = geometry.has_differences ? shared.sums[thread] : 0;
        for_own_samples(thread, [&](std::uint32_t index) {
          value = (geometry.has_differences ? value : 0) + data[index];
          pixels[index] = value;
          if (geometry.must_be_replaced(sizeof(Sample) == 4 ? value >> 16 : value, channel))
            atomic_or(is_flawed, 1);
        });
      });
    }
  }
};

}  // namespace pipeline
