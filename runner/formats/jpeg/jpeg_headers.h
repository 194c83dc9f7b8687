#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runner/base/bytes.h"
#include "runner/frame/picture.h"

namespace pipeline {

enum class JpegMarker : std::uint8_t {
  none = 0,
  baseline_frame = 0xc0,
  huffman_tables = 0xc4,
  first_restart = 0xd0,
  end_of_image = 0xd9,
  start_of_scan = 0xda,
  quantization_tables = 0xdb,
  restart_interval = 0xdd,
  jfif = 0xe0,
  exif_or_xmp = 0xe1,
  icc_or_pictures = 0xe2,
  boxes = 0xeb,
  photoshop = 0xed,
  adobe = 0xee,
  comment = 0xfe,
};

struct JpegSegment {
  JpegMarker marker{};
  ByteView data;  // After the marker and the length.
};

struct JpegComponent {
  int id = 0;
  Subsampling blocks;  // In each coded unit, across and down.
  int quantization_table = 0;
};

// What comes before the first scan's data. The views point into the file.
struct JpegHeaders {
  std::vector<JpegSegment> segments;  // The last one starts the scan.
  std::size_t scan_offset = 0;
  bool is_tidy = true;  // No stray bytes between segments.

  JpegMarker frame{};
  int precision = 0;
  int width = 0;
  int height = 0;
  std::vector<JpegComponent> components;

  // Set for three components sampled 4:4:4, 4:2:2 or 4:2:0.
  std::optional<Subsampling> common_subsampling() const;
};

// Gives nothing when `start` ends before the first scan. Throws IoError when the headers make no sense.
std::optional<JpegHeaders> read_jpeg_headers(ByteView start);

}  // namespace pipeline
