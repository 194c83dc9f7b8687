#include <fmt/format.h>

#include "runner/formats/deflate/fast_deflate.h"
#include "runner/formats/image_io.h"
#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/pixel_edits.h"
#include "runner/formats/png/png_rows.h"

namespace pipeline {
namespace {

const FileFormat& format_for(const WriteOptions& options) {
  const FileFormat* format = picture_output_format(options.extension);
  if (format == nullptr) throw IoError(fmt::format("cannot write .{} files", options.extension));
  return *format;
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
  if (const ImageFormat wanted = channels_in_file(format, stored->format); wanted != stored->format) {
    if (wanted.alpha == Alpha::none && !is_opaque(*stored)) {
      warnings.push_back(
          fmt::format("{} is written without alpha, so the picture was laid over black", format.title));
    }
    edited = rearrange_channels(*stored, wanted, pool);
    stored = &edited;
  }
  const Metadata kept = metadata_for_output(metadata, format, stored->format, options, warnings);
  OutputFile file(path);
  PictureWriter* const write =
      options.fast_paths && format.pictures.write != nullptr ? format.pictures.write : write_general;
  write(file, {format, *stored, kept, options, pool, warnings});
  file.close();
}

}  // namespace pipeline
