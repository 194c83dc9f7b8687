// The type and channels in which a format stores a picture.

#include <fmt/format.h>

#include <algorithm>

#include "runner/formats/color_tags.h"
#include "runner/formats/encoder.h"

namespace pipeline {
namespace {

template <typename T>
bool contains(const std::vector<T>& values, T value) {
  return std::ranges::find(values, value) != values.end();
}

// The types that lose least of `type`, best first.
std::vector<PixelType> substitutes_for(PixelType type) {
  using enum PixelType;
  switch (type) {
    case uint8:
      return {uint8, uint16, half, float32};
    case int8:
      return {int8, int16, half, float32, uint8};
    case uint16:
    case int16:
    case half:
      return {type, float32, uint16, uint8};
    default:
      return {type, float64, float32, uint16, uint8};
  }
}

PixelType nearest_type(const FileFormat& format, PixelType type) {
  const auto substitutes = substitutes_for(type);
  return *std::ranges::find_first_of(substitutes, format.pictures.types);
}

void check_channels(const FileFormat& format, const ImageFormat& image) {
  if (format.pictures.channel_counts.empty()) return;
  const int wanted = color_channels(image) + (image.alpha == Alpha::none ? 0 : 1);
  if (image.shape.channels != wanted) {
    throw IoError(
        fmt::format("{} holds only colour and alpha, and this picture's {} channels include others; "
                    "write TIFF or OpenEXR to keep them",
                    format.title, image.shape.channels));
  }
  if (color_channels(image) > format.pictures.channel_counts.back()) {
    throw IoError(fmt::format("{} holds only grey, and this picture is in colour", format.title));
  }
}

}  // namespace

ImageFormat channels_in_file(const FileFormat& format, const ImageFormat& image) {
  ImageFormat stored = image;
  if (format.pictures.channel_counts.empty()) return stored;
  if (format.pictures.alphas.empty()) {
    stored.alpha = Alpha::none;
    stored.shape.channels = color_channels(image);
  }
  if (!contains(format.pictures.channel_counts, stored.shape.channels)) stored.shape.channels += 2;
  return stored;
}

int bits_in_file(const FileFormat& format, const ImageFormat& image, const Metadata& metadata) {
  if (format.title == "PBM") return 1;
  if (image.type == PixelType::uint16 && (format.name == "heif" || format.name == "dpx")) {
    if (metadata.bits_per_sample == 10 || metadata.bits_per_sample == 12) return metadata.bits_per_sample;
    if (format.name == "heif") return 10;  // The most that is widely decoded.
  }
  return 8 * size_of(image.type);
}

bool can_store(std::string_view extension, PixelType type) {
  const FileFormat* format = picture_output_format(extension);
  return format != nullptr && contains(format->pictures.types, type);
}

ImageFormat storage_for(const ImageFormat& image, const Metadata* metadata, const WriteOptions& options) {
  const FileFormat* format = picture_output_format(options.extension);
  if (format == nullptr) {
    throw IoError(
        fmt::format("cannot write .{} files; name another format in the output, as in -o 'out/{{stem}}.tif' "
                    "or -o 'out/{{stem}}.jpg'",
                    options.extension));
  }
  if (options.type && !contains(format->pictures.types, *options.type)) {
    throw IoError(fmt::format("{} cannot hold {} pixels", format->title, name_of(*options.type)));
  }
  const PixelBox shown = window_to_cut(metadata, *format, options)
                             .value_or(PixelBox{0, 0, image.shape.width, image.shape.height});
  if (std::max(shown.width, shown.height) > format->pictures.max_side) {
    throw IoError(fmt::format("{} holds at most {} pixels a side, and this picture is {}x{}", format->title,
                              format->pictures.max_side, shown.width, shown.height));
  }
  if (options.bits != 0 && format->name != "dpx" && format->name != "heif")
    throw IoError(fmt::format("{} cannot hold {} bits; DPX, AVIF and HEIC can", format->title, options.bits));
  if (!is_cmyk(options)) {
    check_channels(*format, image);
  } else if ((format->name != "tiff" && format->name != "jpeg") || image.shape.channels != 4) {
    throw IoError(
        fmt::format("{} cannot hold this CMYK picture; write its four inks as TIFF or JPEG", format->title));
  }

  ImageFormat stored = image;
  stored.type = options.type.value_or(nearest_type(*format, image.type));
  // A half would merge IDs, so those channels keep their type and the writer narrows the others.
  if (format->name == "openexr" && stored.type == PixelType::half && image.type == PixelType::float32 &&
      std::ranges::count(options.channels, ChannelRole::id, &Channel::role) > 0)
    stored.type = PixelType::float32;
  if (image.alpha != Alpha::none && !contains(format->pictures.alphas, image.alpha)) {
    // Premultiplied colour is the picture laid over black, which is what a format without alpha gets.
    stored.alpha = format->pictures.alphas.empty() ? Alpha::premultiplied : format->pictures.alphas.front();
  }
  return stored;
}

}  // namespace pipeline
