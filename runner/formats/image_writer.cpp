#include <fmt/format.h>

#include "runner/formats/color_tags.h"
#include "runner/formats/deflate/fast_deflate.h"
#include "runner/formats/deflate/packed_rows.h"
#include "runner/formats/exr/exr_blocks.h"
#include "runner/formats/exr_layout.h"
#include "runner/formats/image_io.h"
#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/pixel_edits.h"
#include "runner/formats/png/png_rows.h"
#include "runner/formats/tags/exif.h"

namespace pipeline {
namespace {

const FileFormat& format_for(const WriteOptions& options) {
  const FileFormat* format = picture_output_format(options.extension);
  if (format == nullptr) throw IoError(fmt::format("cannot write .{} files", options.extension));
  return *format;
}

// `source` is null for an array, whose conversion counts the values that it clips.
Capacity capacity_of(const FileFormat& format, const ImageFormat& image, const Metadata* source,
                     const WriteOptions& options) {
  Capacity capacity{.format = std::string(format.title), .kind = kind_of(image.type)};
  if (source == nullptr) return capacity;
  const bool is_same_format = source->format == format.name;
  capacity.bits = bits_in_file(format, image, is_same_format ? *source : Metadata());
  capacity.extras = format.pictures.tags;
  capacity.holds_own_tags = is_same_format;
  if (is_same_format) capacity.extras.insert(Extra::other_units);
  // Attributes that stand for EXIF go back to where they came from.
  if (is_same_format && source->exif.empty()) capacity.extras.insert(Extra::exif);
  if (capacity.extras.contains(Extra::exif) && exif_resolution(source->exif))
    capacity.extras.insert(Extra::resolution);
  if (format.name == "dpx" && source->resolution && !source->resolution->per_inch)
    capacity.extras.insert(Extra::resolution);
  if (!options.is_filtered) capacity.extras.insert(Extra::no_data);
  return capacity;
}

// Empty for an output whose blocks a device does not make. Those of OpenEXR's floats would come out larger.
std::optional<RowBlocks> blocks_of_output(const FileFormat& format, const ImageFormat& stored,
                                          const Metadata* metadata, const WriteOptions& options) {
  if (format.name == "tiff")
    return tiff_blocks(stored, metadata != nullptr ? metadata->tiff_description : "");
  const bool is_one_type = metadata == nullptr || metadata->channel_types.empty();
  const bool is_one_part = metadata == nullptr || !metadata->exr || metadata->exr->parts.size() == 1;
  if (format.name != "openexr" || !options.exr_compression.empty() || stored.type != PixelType::half ||
      !is_one_type || !is_one_part)
    return std::nullopt;
  const Channels channels =
      options.channels.empty()
          ? channels_of(stored, metadata != nullptr ? metadata->channel_names : std::vector<std::string>())
          : options.channels;
  if (std::ssize(channels) != stored.shape.channels) return std::nullopt;
  std::vector<std::string> names;
  for (const Channel& channel : channels) names.push_back(channel.name);
  return RowBlocks{RowBlocks::Coding::openexr, kExrZipRows, exr_planes(names)};
}

}  // namespace

EncodeRequest encode_request(const ImageFormat& stored, const Metadata* metadata,
                             const WriteOptions& options) {
  const FileFormat& format = format_for(options);
  const bool needs_pixels = !options.fast_paths || window_to_cut(metadata, format, options) ||
                            channels_in_file(format, stored) != stored;
  if (needs_pixels) return {};
  if (format.name == "bmp" && stored.shape.channels >= 3) return {Encoding::bmp_rows};
  if (options.compression != Compression::fast) return {};
  if (format.name == "jpeg" && device_should_encode_jpeg(stored))
    return {Encoding::jpeg, jpeg_settings(metadata, options)};
  // The device makes one chunk, of the bytes that the CPU would make.
  const std::size_t bytes = filtered_bytes(stored);
  if (format.name == "png" && bytes >= fast_deflate::kMinBytes && bytes <= 1 << 28)
    return {Encoding::png_data};
  if (auto blocks = blocks_of_output(format, stored, metadata, options);
      blocks && suits_device_blocks(stored, blocks->rows)) {
    blocks->streams = streams_of(stored, blocks->rows);
    return {.encoding = Encoding::row_blocks, .blocks = std::move(*blocks)};
  }
  return {};
}

void write_image(const std::filesystem::path& path, const Picture& picture, const Metadata* metadata,
                 const WriteOptions& options, HostPool& pool, Warnings& warnings) {
  const FileFormat& format = format_for(options);
  const Picture* stored = &picture;
  Picture edited;
  if (const auto window = window_to_cut(metadata, format, options)) {
    edited = cut_window(*stored, *window, pool);
    stored = &edited;
  }
  bool holds_alpha = true;
  ImageFormat wanted = is_cmyk(options) ? stored->format : channels_in_file(format, stored->format);
  // Programs disagree on how a DPX packs grey of 10 bits.
  if (format.name == "dpx" && options.bits == 10 && wanted.shape.channels == 1) wanted.shape.channels = 3;
  if (wanted != stored->format) {
    holds_alpha = wanted.alpha != Alpha::none || is_opaque(*stored);
    edited = rearrange_channels(*stored, wanted, pool);
    stored = &edited;
  }
  Capacity capacity = capacity_of(format, stored->format, metadata, options);
  capacity.holds_alpha = holds_alpha;
  Contents input = options.input;
  input.has_alpha = picture.format.alpha != Alpha::none;  // A video's and an array's too.
  if (is_converted(options)) {
    // The input's colour tags have served their purpose.
    capacity.extras.insert({Extra::icc_profile, Extra::color_tags});
    for (const char* tag : {"attribute chromaticities", "attribute colorInteropID", "attribute colorSpace",
                            "PNG colour chunks"})
      input.own_tags.erase(tag);
  }
  Lost lost = find_losses(input, capacity, options);
  if (!options.replaced_file.empty() && format.pictures.is_lossy && metadata != nullptr &&
      metadata->format != format.name)
    lost.push_back(
        fmt::format("its name asks for lossy {}, and it is a {} file", format.title, input.format));
  report_losses(lost, options, warnings);
  const Metadata kept = metadata_for_output(metadata, format, stored->format, options, warnings);
  OutputFile file(path);
  PictureWriter* const write =
      options.fast_paths && format.pictures.write != nullptr ? format.pictures.write : write_general;
  write(file, {format, *stored, kept, options, pool, warnings});
  file.close();
}

}  // namespace pipeline
