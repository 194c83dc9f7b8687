#include "runner/formats/metadata.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "runner/formats/exif.h"

namespace pipeline {
namespace {

// XMP repeats the orientation, as an attribute or as an element.
void reset_xmp_orientation(std::string& xmp) {
  for (const std::string_view opening : {"tiff:Orientation=\"", "tiff:Orientation='", "<tiff:Orientation>"}) {
    const std::size_t at = xmp.find(opening);
    if (at == std::string::npos) continue;
    char& digit = xmp[at + opening.size()];
    if (std::isdigit(static_cast<unsigned char>(digit)) != 0) digit = '1';
  }
}

// Empty when the profile can go into the file.
std::string reason_to_drop_icc(const Bytes& icc, const FileFormat& format, const ImageFormat& image,
                               const WriteOptions& options) {
  constexpr std::size_t kSpaceOffset = 16;
  const std::string_view space = icc.size() < kSpaceOffset + 4 ? "" : text_of(icc).substr(kSpaceOffset, 4);
  if (space == "CMYK") return "it describes CMYK, and the pixels were converted to RGB without it";
  if (options.color_space_changed) return "a stage changed the colour space";
  const bool is_grey = color_channels(image) == 1;
  if (space != (is_grey ? "GRAY" : "RGB ")) {
    return fmt::format("it does not describe {} pixels", is_grey ? "grey" : "RGB");
  }
  if (!format.pictures.holds_icc) return fmt::format("{} files are written without one", format.title);
  return {};
}

bool describes_color(const Segment& segment) {
  return segment.type == "gAMA" || segment.type == "cHRM" || segment.type == "sRGB" || segment.type == "cICP";
}

bool places_on_map(const TiffField& field) {
  return field.tag == TiffTag::geo_pixel_scale || field.tag == TiffTag::geo_tie_points ||
         field.tag == TiffTag::geo_transform;
}

Metadata layout_of(const Metadata& source) {
  return {.format = source.format,
          .data_window = source.data_window,
          .display_window = source.display_window,
          .channel_names = source.channel_names,
          .channel_types = source.channel_types,
          .bits_per_sample = source.bits_per_sample,
          .subsampling = source.subsampling};
}

}  // namespace

void mark_upright(Metadata& metadata, int orientation) {
  if (orientation >= 5) {
    for (PixelBox* window : {&metadata.data_window, &metadata.display_window}) {
      std::swap(window->width, window->height);
    }
    if (metadata.resolution) std::swap(metadata.resolution->x, metadata.resolution->y);
  }
  set_exif_upright(metadata.exif, orientation);
  reset_xmp_orientation(metadata.xmp);
}

Metadata metadata_for_output(const Metadata* source, const FileFormat& format, const ImageFormat& image,
                             const WriteOptions& options, Warnings& warnings) {
  Metadata result;
  if (source != nullptr) result = options.keep_metadata ? *source : layout_of(*source);

  const PixelBox whole = {0, 0, image.shape.width, image.shape.height};
  const bool same_size = result.data_window.width == whole.width && result.data_window.height == whole.height;
  if (!format.pictures.holds_windows || options.geometry_changed || !same_size) {
    result.data_window = result.display_window = whole;
  }
  if (options.geometry_changed) set_exif_size(result.exif, whole.width, whole.height);

  const bool same_format = result.format == format.name;
  const bool same_channels = std::ssize(result.channel_names) == image.shape.channels;
  if (!same_channels) result.channel_names.clear();
  if (!same_format || !same_channels || options.type) result.channel_types.clear();
  if (!same_format || options.type) result.bits_per_sample = 0;
  std::erase_if(result.segments, [&](const Segment& segment) {
    return !same_format || (options.color_space_changed && describes_color(segment));
  });
  if (!same_format) result.tiff_fields.clear();
  if (options.geometry_changed && std::erase_if(result.tiff_fields, places_on_map) != 0) {
    warnings.emplace_back("the GeoTIFF position was left out: a stage moved the pixels");
  }

  if (!result.icc.empty()) {
    if (const std::string reason = reason_to_drop_icc(result.icc, format, image, options); !reason.empty()) {
      warnings.push_back("the ICC profile was left out: " + reason);
      result.icc.clear();
    }
  }
  return result;
}

std::optional<PixelBox> display_window_in_picture(const Metadata& metadata) {
  const PixelBox& data = metadata.data_window;
  const PixelBox& display = metadata.display_window;
  if (data == display) return std::nullopt;
  return PixelBox{display.x - data.x, display.y - data.y, display.width, display.height};
}

std::optional<PixelBox> window_to_cut(const Metadata* source, const FileFormat& format,
                                      const WriteOptions& options) {
  if (source == nullptr || format.pictures.holds_windows || options.geometry_changed) return std::nullopt;
  return display_window_in_picture(*source);
}

}  // namespace pipeline
