#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace pipeline {

// A zlib stream among other bytes, and the place of what it inflates to.
struct PackedStream {
  std::uint32_t offset = 0;
  std::uint32_t bytes = 0;
  std::uint32_t data_offset = 0;
  std::uint32_t data_bytes = 0;
};

// The device's codecs take no more than this, packed or not: they count bits in 32.
inline constexpr std::size_t kMaxPackedBytes = std::size_t{1} << 28;

// Rows that are deflated a few at a time: OpenEXR's blocks and TIFF's strips.
struct RowBlocks {
  enum class Coding : std::uint8_t {
    plain,
    differences,  // TIFF's: each integer less the one to its left.
    // Each row has a plane for each channel. Then come a block's even bytes and its odd bytes, each less the
    // byte before, plus 128.
    openexr,
  };
  static constexpr int kMaxChannels = 64;

  Coding coding = Coding::plain;
  int rows = 1;             // In each block but the last.
  std::vector<int> planes;  // For OpenEXR, the channel of each.
  std::vector<PackedStream> streams;
  // Of an input. Whoever decodes it replaces NaN and infinity in these channels, or in all if it is empty.
  std::vector<int> finite_channels;
};

}  // namespace pipeline
