#pragma once

#include "cuda/codecs/jpeg/layout.h"

// From pixels to the samples of coded units, with libjpeg's rounding and its padding at the edges.
namespace pipeline::device_jpeg {

// With a spare row, so that threads which each read a block meet in no bank of shared memory.
using BlockSamples = std::array<Words<2>, 9>;

// Works on patches of eight pixels across, and as many down as share their chroma. A unit has eight rows of
// them.
template <int kChannels, int kAcross, int kDown>
struct UnitSampler {
  static constexpr int kLumaBlocks = kAcross * kDown;
  static constexpr int kUnitBlocks = kLumaBlocks + kChannels - 1;
  using Pixels = std::array<std::uint32_t, 2 * kChannels>;

  // `blocks` are those of the unit.
  PIPELINE_HD void sample(std::uint32_t unit, int column, int row, BlockSamples* blocks) const {
    const int x = 8 * (static_cast<int>(unit % layout.units_across) * kAcross + column);
    const int patch_row = 8 * static_cast<int>(unit / layout.units_across) + row;
    // Below the picture each component repeats its own last row.
    const int last_patch_row = (layout.shape.height - 1) / kDown;
    const int top = std::min(patch_row, last_patch_row) * kDown;
    Words<2> luma[kDown] = {};
    int blue[8 / kAcross] = {};
    int red[8 / kAcross] = {};
    PIPELINE_UNROLL
    for (int down = 0; down < kDown; ++down) {
      const Pixels loaded = load(x, std::min(top + down, layout.shape.height - 1));
      PIPELINE_UNROLL
      for (int i = 0; i < 8; ++i) {
        const auto [y, cb, cr] = convert(loaded, i);
        set_byte(luma[down].at, i, y);
        blue[i / kAcross] += cb;
        red[i / kAcross] += cr;
      }
    }
    if (patch_row > last_patch_row) luma[0] = luma[kDown - 1];
    PIPELINE_UNROLL
    for (int down = 0; down < kDown; ++down) {
      const int y = row * kDown + down;
      blocks[y / 8 * kAcross + column][y % 8] = luma[down];
    }
    if constexpr (kChannels == 3) {
      store_means(blue, column, blocks[kLumaBlocks][row]);
      store_means(red, column, blocks[kLumaBlocks + 1][row]);
    }
  }

  // Whether a block only fills its unit, and has no pixel of the picture.
  PIPELINE_HD bool is_dummy(std::uint32_t unit, int block) const {
    const int x = static_cast<int>(unit % layout.units_across) * kAcross + block % kAcross;
    const int y = static_cast<int>(unit / layout.units_across) * kDown + block / kAcross;
    return block < kLumaBlocks && (8 * x >= layout.shape.width || 8 * y >= layout.shape.height);
  }

  PIPELINE_HD Pixels load(int x, int y) const {
    const std::uint8_t* row = pixels + static_cast<std::size_t>(y) * layout.shape.width * kChannels;
    Pixels loaded = {};
    if (x + 8 <= layout.shape.width && reinterpret_cast<std::uintptr_t>(row) % 8 == 0) {
      PIPELINE_UNROLL
      for (int i = 0; i < kChannels; ++i) {
        const Words<2> words = load_words<2>(row + x * kChannels + 8 * i);
        loaded[2 * i] = words.at[0];
        loaded[2 * i + 1] = words.at[1];
      }
    } else {
      PIPELINE_UNROLL
      for (int i = 0; i < 8 * kChannels; ++i) {
        const int inside = std::min(x + i / kChannels, layout.shape.width - 1);
        set_byte(loaded.data(), i, row[inside * kChannels + i % kChannels]);
      }
    }
    return loaded;
  }

  static PIPELINE_HD std::array<int, 3> convert(const Pixels& loaded, int index) {
    if constexpr (kChannels == 1) {
      return {byte_of(loaded.data(), index), 0, 0};
    } else {
      const int red = byte_of(loaded.data(), 3 * index);
      const int green = byte_of(loaded.data(), 3 * index + 1);
      const int blue = byte_of(loaded.data(), 3 * index + 2);
      // JFIF's matrix in units of 2^-16. Chroma rounds a half down, so that it never reaches 256.
      constexpr int kHalf = 1 << 15;
      constexpr int kMiddle = (128 << 16) + kHalf - 1;
      return {(19595 * red + 38470 * green + 7471 * blue + kHalf) >> 16,
              (kHalf * blue - 11059 * red - 21709 * green + kMiddle) >> 16,
              (kHalf * red - 27439 * green - 5329 * blue + kMiddle) >> 16};
    }
  }

  // Halves round down and up in turn.
  static PIPELINE_HD void store_means(const int (&sums)[8 / kAcross], int column, Words<2>& row) {
    Words<2> means = {};
    PIPELINE_UNROLL
    for (std::uint32_t i = 0; i < 8 / kAcross; ++i)
      set_byte(means.at, i, (sums[i] + (kLumaBlocks - 1 + i % 2) / 2) / kLumaBlocks);
    if constexpr (kAcross == 1) {
      row = means;
    } else {
      row.at[column] = means.at[0];
    }
  }

  Layout layout;
  const std::uint8_t* pixels;
};

}  // namespace pipeline::device_jpeg
