#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "runner/codec/bytes.h"

namespace pipeline {

enum class TiffTag : std::uint16_t {
  subfile_type = 254,
  width = 256,
  height = 257,
  bits_per_sample = 258,
  compression = 259,
  photometric = 262,
  fill_order = 266,
  strip_offsets = 273,
  orientation = 274,
  samples_per_pixel = 277,
  rows_per_strip = 278,
  strip_byte_counts = 279,
  x_resolution = 282,
  y_resolution = 283,
  planar_config = 284,
  date_time = 306,
  predictor = 317,
  tile_offsets = 324,
  tile_byte_counts = 325,
  sub_directories = 330,
  thumbnail_offset = 513,
  thumbnail_length = 514,
  exif_directory = 34665,
  exif_width = 40962,
  exif_height = 40963,
};

// One directory of a TIFF or BigTIFF file, or of an EXIF block, which has the same structure.
class TiffDirectory {
 public:
  // Gives up to `bytes` from `offset`, fewer at the end.
  using Source = std::function<Bytes(std::uint64_t offset, std::size_t bytes)>;

  struct Entry {
    TiffTag tag{};
    int type = 0;
    std::uint64_t count = 0;
    std::uint64_t position = 0;  // Of the entry itself.
  };

  // Each gives nothing when the structure is damaged.
  static std::optional<TiffDirectory> first(Source source);
  static std::optional<TiffDirectory> first(const Bytes& file);
  std::optional<TiffDirectory> at(std::uint64_t offset) const;

  ByteOrder order() const { return order_; }
  bool is_big() const { return offset_bytes_ == 8; }
  const std::vector<Entry>& entries() const { return entries_; }
  const Entry* find(TiffTag tag) const;

  // The values of an unsigned integer tag; empty when it is absent or damaged.
  std::vector<std::uint64_t> numbers(TiffTag tag) const;
  std::uint64_t number(TiffTag tag, std::uint64_t otherwise) const;

  // Where the offset of the next directory is stored, and that offset, which is 0 after the last.
  std::uint64_t link_position() const { return link_position_; }
  std::uint64_t next() const { return next_; }

  // Rewrites an entry of `file`, a classic TIFF, as `count` numbers of 32 bits: `value` itself when there is
  // one, else those at offset `value`. Does nothing when the tag is absent.
  void overwrite(Bytes& file, TiffTag tag, std::uint32_t value, std::uint32_t count = 1) const;

 private:
  Source source_;
  ByteOrder order_ = ByteOrder::little;
  int offset_bytes_ = 4;
  std::vector<Entry> entries_;
  std::uint64_t link_position_ = 0;
  std::uint64_t next_ = 0;
};

}  // namespace pipeline
