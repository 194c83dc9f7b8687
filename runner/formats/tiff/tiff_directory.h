#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "runner/base/bytes.h"

namespace pipeline {

enum class TiffTag : std::uint16_t {
  none = 0,
  subfile_type = 254,
  width = 256,
  height = 257,
  bits_per_sample = 258,
  compression = 259,
  photometric = 262,
  fill_order = 266,
  document_name = 269,
  description = 270,
  make = 271,
  model = 272,
  strip_offsets = 273,
  orientation = 274,
  samples_per_pixel = 277,
  rows_per_strip = 278,
  strip_byte_counts = 279,
  x_resolution = 282,
  y_resolution = 283,
  planar_config = 284,
  page_name = 285,
  x_position = 286,
  y_position = 287,
  resolution_unit = 296,
  transfer_function = 301,
  software = 305,
  date_time = 306,
  artist = 315,
  host_computer = 316,
  predictor = 317,
  white_point = 318,
  primaries = 319,
  palette = 320,
  tile_width = 322,
  tile_offsets = 324,
  tile_byte_counts = 325,
  sub_directories = 330,
  ink_set = 332,
  extra_samples = 338,
  sample_format = 339,
  thumbnail_offset = 513,
  thumbnail_length = 514,
  xmp = 700,
  copyright = 33432,
  geo_pixel_scale = 33550,
  metamorph_planes = 33629,
  iptc = 33723,
  geo_tie_points = 33922,
  geo_transform = 34264,
  photoshop = 34377,
  exif_directory = 34665,
  icc = 34675,
  geo_keys = 34735,
  geo_numbers = 34736,
  geo_text = 34737,
  gps_directory = 34853,
  subject_area = 37396,
  maker_note = 37500,
  photoshop_layers = 37724,
  color_space = 40961,
  exif_width = 40962,
  exif_height = 40963,
  interop_directory = 40965,
  focal_plane_x_resolution = 41486,
  focal_plane_y_resolution = 41487,
  subject_location = 41492,
  gdal_metadata = 42112,
  gdal_no_data = 42113,
  picture_list = 45058,
  imagej_lengths = 50838,
  imagej_data = 50839,
  camera_model_rpc = 50844,
};

// Those that are told apart here.
enum class TiffType : std::uint16_t {
  none = 0,
  uint8 = 1,
  text = 2,
  uint16 = 3,
  uint32 = 4,
  rational = 5,
  undefined = 7,
  signed_rational = 10,
  float64 = 12,
  directory32 = 13,
  uint64 = 16,
  directory64 = 18,
};

// 0 for a type that does not exist.
int size_of(TiffType type);

// Values of the tags compression, photometric and predictor.
inline constexpr std::uint64_t kTiffUncompressed = 1;
inline constexpr std::uint64_t kTiffDeflate = 8;
inline constexpr std::uint64_t kTiffGrey = 1;
inline constexpr std::uint64_t kTiffRgb = 2;
inline constexpr std::uint64_t kTiffPalette = 3;
inline constexpr std::uint64_t kTiffYcbcr = 6;
inline constexpr std::uint64_t kTiffDifferences = 2;

// One directory of a TIFF or BigTIFF file, or of an EXIF block, which has the same structure.
class TiffDirectory {
 public:
  // Gives up to `bytes` from `offset`, fewer at the end.
  using Source = std::function<Bytes(std::uint64_t offset, std::size_t bytes)>;

  struct Entry {
    TiffTag tag{};
    TiffType type{};
    std::uint64_t count = 0;
    std::uint64_t position = 0;  // Of the entry itself.
    std::uint64_t values_position = 0;
    std::uint64_t values_bytes = 0;
  };

  // Each gives nothing when the structure is damaged.
  static std::optional<TiffDirectory> first(Source source);
  static std::optional<TiffDirectory> first(const Bytes& file);
  std::optional<TiffDirectory> at(std::uint64_t offset) const;

  ByteOrder order() const { return order_; }
  bool is_big() const { return offset_bytes_ == 8; }
  const std::vector<Entry>& entries() const { return entries_; }
  const Entry* find(TiffTag tag) const;

  // In the file's byte order; empty when the entry is damaged.
  Bytes values(const Entry& entry) const;
  // The values of an unsigned integer tag; empty when it is absent or damaged.
  std::vector<std::uint64_t> numbers(TiffTag tag) const;
  std::uint64_t number(TiffTag tag, std::uint64_t otherwise) const;

  // Where the offset of the next directory is stored, and that offset, which is 0 after the last.
  std::uint64_t link_position() const { return link_position_; }
  std::uint64_t next() const { return next_; }

  // Rewrites an entry of `file`, a classic TIFF, as one number. Does nothing when the tag is absent.
  void overwrite(Bytes& file, TiffTag tag, std::uint32_t value) const;
  // Likewise removes it. This directory then no longer describes `file`.
  void erase(Bytes& file, TiffTag tag) const;

 private:
  Source source_;
  ByteOrder order_ = ByteOrder::little;
  int offset_bytes_ = 4;
  std::vector<Entry> entries_;
  std::uint64_t link_position_ = 0;
  std::uint64_t next_ = 0;
};

}  // namespace pipeline
