#include "runner/formats/format_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "runner/base/text.h"
#include "runner/formats/image_io.h"
#include "runner/formats/openimageio/general_route.h"

namespace pipeline {
namespace {

using namespace std::string_view_literals;
using enum PixelType;

// Keyed by OpenImageIO's name, or by the extension where that narrows the format.
const std::map<std::string_view, FileFormat>& writable_formats() {
  const std::vector<Alpha> straight = {Alpha::straight};
  const std::vector<Alpha> premultiplied = {Alpha::premultiplied};
  static const std::map<std::string_view, FileFormat> formats = {
      {"bmp", {"bmp", "BMP", {uint8}, {1, 3, 4}, straight}},
      {"dpx", {"dpx", "DPX", {uint8, uint16, float32, float64}, {1, 3, 4}, straight}},
      {"fits", {"fits", "FITS", {uint8, int16, int32, float32, float64}, {1}, {}}},
      {"gif",
       {.name = "gif",
        .title = "GIF",
        .types = {uint8},
        .channel_counts = {3},
        .max_side = 65535,
        .is_lossy = true}},
      {"hdr",
       {.name = "hdr",
        .title = "Radiance HDR",
        .types = {float32},
        .channel_counts = {3},
        .max_side = 32767,
        .is_lossy = true}},
      {"heif",
       {.name = "heif",
        .title = "HEIF",
        .types = {uint8},
        .channel_counts = {3, 4},
        .alphas = straight,
        .max_side = 16384,
        .is_lossy = true}},
      {"ico", {"ico", "ICO", {uint8}, {3, 4}, straight, 256}},
      {"iff", {"iff", "IFF", {uint8, uint16}, {3, 4}, premultiplied, 8192}},
      {"jpeg",
       {.name = "jpeg",
        .title = "JPEG",
        .types = {uint8},
        .channel_counts = {1, 3},
        .max_side = 65500,
        .holds_icc = true,
        .is_lossy = true}},
      {"jpeg2000", {"jpeg2000", "JPEG 2000", {uint8, uint16}, {1, 3, 4}, straight}},
      {"openexr",
       {.name = "openexr",
        .title = "OpenEXR",
        .types = {half, float32, uint32},
        .alphas = premultiplied,
        .holds_windows = true}},
      {"pbm", {.name = "pnm", .title = "PBM", .types = {uint8}, .channel_counts = {1}, .is_lossy = true}},
      {"pfm", {"pnm", "PFM", {float32}, {1, 3}, {}}},
      {"pgm", {"pnm", "PGM", {uint8, uint16}, {1}, {}}},
      // libpng refuses longer sides unless a program asks for them.
      {"png",
       {.name = "png",
        .title = "PNG",
        .types = {uint8, uint16},
        .channel_counts = {1, 2, 3, 4},
        .alphas = straight,
        .max_side = 1000000,
        .holds_icc = true}},
      {"pnm", {"pnm", "PNM", {uint8, uint16}, {1, 3}, {}}},
      {"ppm", {"pnm", "PPM", {uint8, uint16}, {3}, {}}},
      {"rla", {"rla", "RLA", {uint8, uint16}, {1, 3, 4}, premultiplied, 32767}},
      {"sgi", {"sgi", "SGI", {uint8, uint16}, {1, 3, 4}, straight, 65535}},
      {"targa", {"targa", "Targa", {uint8}, {1, 3, 4}, straight, 65535}},
      {"tiff",
       {.name = "tiff",
        .title = "TIFF",
        .types = {uint8, int8, uint16, int16, uint32, int32, half, float32, float64},
        .alphas = {Alpha::straight, Alpha::premultiplied},
        .holds_icc = true}},
      {"webp",
       {.name = "webp",
        .title = "WebP",
        .types = {uint8},
        .channel_counts = {3, 4},
        .alphas = straight,
        .max_side = 16383,
        .is_lossy = true}},
      {"zfile", {"zfile", "Zfile", {float32}, {1}, {}, 32767}},
  };
  return formats;
}

struct Signature {
  std::string_view format;
  std::string_view bytes;
  std::size_t offset = 0;
};

constexpr auto kSignatures = std::to_array<Signature>({
    {"png", "\x89PNG\r\n\x1a\n"},
    {"jpeg", "\xff\xd8\xff"},
    {"tiff", "II*\0"sv},
    {"tiff", "MM\0*"sv},
    {"tiff", "II+\0"sv},
    {"tiff", "MM\0+"sv},
    {"openexr", "\x76\x2f\x31\x01"},
    {"bmp", "BM"},
    {"dpx", "SDPX"},
    {"dpx", "XPDS"},
    {"cineon", "\x80\x2a\x5f\xd7"},
    {"cineon", "\xd7\x5f\x2a\x80"},
    {"gif", "GIF8"},
    {"webp", "WEBPVP8", 8},
    {"heif", "ftyp", 4},
    {"jpeg2000", "\0\0\0\x0cjP  "sv},
    {"jpeg2000", "\xff\x4f\xff\x51"},
    {"hdr", "#?"},
    {"psd", "8BPS"},
    {"dds", "DDS "},
    {"fits", "SIMPLE  ="},
    {"iff", "FOR4"},
    {"softimage", "\x53\x80\xf6\x34"},
    {"sgi", "\x01\xda"},
    {"pnm", "P1"},
    {"pnm", "P2"},
    {"pnm", "P3"},
    {"pnm", "P4"},
    {"pnm", "P5"},
    {"pnm", "P6"},
    {"pnm", "Pf"},
    {"pnm", "PF"},
});

template <typename T>
bool contains(const std::vector<T>& values, T value) {
  return std::ranges::find(values, value) != values.end();
}

// The types that lose least of `type`, best first.
std::vector<PixelType> substitutes_for(PixelType type) {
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
  return *std::ranges::find_first_of(substitutes, format.types);
}

void check_channels(const FileFormat& format, const ImageFormat& image) {
  if (format.channel_counts.empty()) return;
  const int wanted = color_channels(image) + (image.alpha == Alpha::none ? 0 : 1);
  if (image.shape.channels != wanted) {
    throw IoError(
        fmt::format("{} holds only colour and alpha, and this picture's {} channels include others; "
                    "write TIFF or OpenEXR to keep them",
                    format.title, image.shape.channels));
  }
  if (color_channels(image) > format.channel_counts.back()) {
    throw IoError(fmt::format("{} holds only grey, and this picture is in colour", format.title));
  }
}

}  // namespace

const FileFormat* output_format(std::string_view extension) {
  const std::string lower = to_lower(extension);
  const std::string_view name = format_by_extension(lower);
  const auto& formats = writable_formats();
  auto found = formats.find(lower);
  if (found == formats.end()) found = formats.find(name);
  return found != formats.end() && !name.empty() && library_writes(name) ? &found->second : nullptr;
}

std::string_view format_by_signature(ByteView head) {
  for (const Signature& signature : kSignatures) {
    if (head.size() >= signature.offset &&
        text_of(head.subspan(signature.offset)).starts_with(signature.bytes)) {
      return signature.format;
    }
  }
  return {};
}

bool always_has_signature(std::string_view format_name) {
  return std::ranges::find(kSignatures, format_name, &Signature::format) != kSignatures.end();
}

ImageFormat channels_in_file(const FileFormat& format, const ImageFormat& image) {
  ImageFormat stored = image;
  if (format.channel_counts.empty()) return stored;
  if (format.alphas.empty()) {
    stored.alpha = Alpha::none;
    stored.shape.channels = color_channels(image);
  }
  if (!contains(format.channel_counts, stored.shape.channels)) stored.shape.channels += 2;
  return stored;
}

bool is_image_extension(std::string_view extension) {
  return !format_by_extension(to_lower(extension)).empty();
}

bool can_write_extension(std::string_view extension) { return output_format(extension) != nullptr; }

bool is_lossy_extension(std::string_view extension) {
  const FileFormat* format = output_format(extension);
  return format != nullptr && format->is_lossy;
}

bool can_store(std::string_view extension, PixelType type) {
  const FileFormat* format = output_format(extension);
  return format != nullptr && contains(format->types, type);
}

ImageFormat storage_for(const ImageFormat& image, const Metadata* /*metadata*/, const WriteOptions& options) {
  const FileFormat* format = output_format(options.extension);
  if (format == nullptr) throw IoError(fmt::format("cannot write .{} files", options.extension));
  if (options.type && !contains(format->types, *options.type)) {
    throw IoError(fmt::format("{} cannot hold {} pixels", format->title, name_of(*options.type)));
  }
  if (std::max(image.shape.width, image.shape.height) > format->max_side) {
    throw IoError(fmt::format("{} holds at most {} pixels a side, and this picture is {}x{}", format->title,
                              format->max_side, image.shape.width, image.shape.height));
  }
  check_channels(*format, image);

  ImageFormat stored = image;
  stored.type = options.type.value_or(nearest_type(*format, image.type));
  if (image.alpha != Alpha::none && !contains(format->alphas, image.alpha)) {
    // Premultiplied colour is the picture laid over black, which is what a format without alpha gets.
    stored.alpha = format->alphas.empty() ? Alpha::premultiplied : format->alphas.front();
  }
  return stored;
}

}  // namespace pipeline
