#pragma once

#include <array>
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
// What surrounds the image in a FITS file.
struct FitsLayout;
// The parts of an OpenEXR file, and its integer channels.
struct ExrLayout;

inline constexpr double kMetresPerInch = 0.0254;

struct Resolution {
  double x = 1;
  double y = 1;
  bool per_inch = false;  // Otherwise the unit is unknown, and most formats hold only the ratio.
  bool was_per_centimetre = false;

  bool says_nothing() const { return !per_inch && x == y; }
};

// The numerator and denominator, both from 1 to `largest`, that come nearest to `value`.
std::array<std::uint32_t, 2> as_fraction(double value, std::uint32_t largest);

// The code points of ITU-T H.273.
struct ColorCodes {
  int primaries = 1;  // Both as for sRGB.
  int transfer = 13;
  bool operator==(const ColorCodes&) const = default;
};

// A chunk, segment, comment or header card that is carried to a file of the same format.
struct Segment {
  std::string type;  // The chunk's name, or the marker's second byte.
  Bytes data;
};

struct Metadata {
  // How the file lays out its picture. `metadata: strip` keeps these.
  std::string format;  // OpenImageIO's name.
  ImageFormat image;   // As it was read.
  PixelBox data_window;
  PixelBox display_window;
  std::vector<std::string> channel_names;
  std::vector<PixelType> channel_types;  // Empty when they are all alike.
  int bits_per_sample = 0;
  std::optional<Subsampling> subsampling;
  bool is_lossless = false;  // Of a format that may be either.
  bool was_turned = false;   // Upright, on reading.
  TiffFields meaning_of_samples;
  std::shared_ptr<const FitsLayout> fits;
  std::shared_ptr<const ExrLayout> exr;
  ColorTag color;  // What a reader or a stage knows, beside `icc` and `color_codes`.

  // What the file says about its picture.
  Bytes icc;
  std::optional<ColorCodes> color_codes;
  Bytes exif;                        // A TIFF structure, without JPEG's "Exif" prefix.
  bool names_only_software = false;  // The EXIF block does.
  std::string xmp;
  std::optional<Resolution> resolution;
  std::vector<Segment> segments;
  TiffFields tiff_fields;        // Likewise.
  std::string tiff_description;  // One that describes the layout: ImageJ's, OME's or tifffile's.
  std::shared_ptr<const Attributes> attributes;

  Contents found;  // All but what the members above show; see contents_of().
};

// Records that pixels stored with this EXIF orientation have been turned into `upright`.
void mark_upright(Metadata& metadata, int orientation, const ImageFormat& upright);

// What of `source` fits `format`, made true of `image`. `source` may be null. Throws IoError when a tag has
// to go from a file that is being replaced.
Metadata metadata_for_output(const Metadata* source, const FileFormat& format, const ImageFormat& image,
                             const WriteOptions& options, Warnings& warnings);

SampleKind kind_of(PixelType type);

// The display window as a rectangle of the picture's pixels; nothing when it is just the picture. Throws
// IoError for one that is out of all proportion to the picture.
std::optional<PixelBox> display_window_in_picture(const Metadata& metadata);

// The same, when `format` must be given that window instead of the picture.
std::optional<PixelBox> window_to_cut(const Metadata* source, const FileFormat& format,
                                      const WriteOptions& options);

}  // namespace pipeline
