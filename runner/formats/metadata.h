#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runner/base/bytes.h"
#include "runner/formats/format_table.h"
#include "runner/formats/image_io.h"
#include "runner/formats/tiff/tiff_fields.h"

namespace pipeline {

// The named values that OpenImageIO found in a file.
struct Attributes;

struct PixelBox {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
  bool operator==(const PixelBox&) const = default;
};

inline constexpr double kMetresPerInch = 0.0254;

struct Resolution {
  double x = 1;
  double y = 1;
  bool per_inch = false;  // Otherwise only the ratio has a meaning.
};

// A PNG chunk or JPEG segment that is carried to a file of the same format as it is.
struct Segment {
  std::string type;  // The chunk's name, or the marker's second byte.
  Bytes data;
};

struct Metadata {
  // How the file lays out its picture. `metadata: strip` keeps these.
  std::string format;  // OpenImageIO's name.
  PixelBox data_window;
  PixelBox display_window;
  std::vector<std::string> channel_names;
  std::vector<PixelType> channel_types;  // Empty when they are all alike.
  int bits_per_sample = 0;
  std::optional<Subsampling> subsampling;

  // What the file says about its picture.
  Bytes icc;
  Bytes exif;  // A TIFF structure, without JPEG's "Exif" prefix.
  std::string xmp;
  std::optional<Resolution> resolution;
  std::vector<Segment> segments;
  TiffFields tiff_fields;  // Likewise.
  std::shared_ptr<const Attributes> attributes;
};

// Records that pixels stored with this EXIF orientation have been turned upright.
void mark_upright(Metadata& metadata, int orientation);

// What of `source` is still true of `image` and fits `format`. `source` may be null.
Metadata metadata_for_output(const Metadata* source, const FileFormat& format, const ImageFormat& image,
                             const WriteOptions& options, Warnings& warnings);

// The display window as a rectangle of the picture's pixels; nothing when it is just the picture.
std::optional<PixelBox> display_window_in_picture(const Metadata& metadata);

// The same, when `format` must be given that window instead of the picture.
std::optional<PixelBox> window_to_cut(const Metadata* source, const FileFormat& format,
                                      const WriteOptions& options);

}  // namespace pipeline
