#include <fmt/format.h>

#include "runner/io/general_route.h"
#include "runner/io/image_io.h"
#include "runner/io/pixel_edits.h"

namespace pipeline {

void write_image(const std::filesystem::path& path, const Picture& picture, const Metadata* metadata,
                 const WriteOptions& options, HostPool& pool, Warnings& warnings) {
  const FileFormat* format = output_format(options.extension);
  if (format == nullptr) throw IoError(fmt::format("cannot write .{} files", options.extension));

  const Picture* stored = &picture;
  Picture edited;
  if (const auto window = window_to_cut(metadata, *format, options)) {
    edited = cut_window(*stored, *window, pool);
    stored = &edited;
  }
  if (const ImageFormat wanted = channels_in_file(*format, stored->format); wanted != stored->format) {
    if (wanted.alpha == Alpha::none && !is_opaque(*stored)) {
      warnings.push_back(fmt::format("{} has no alpha, so the picture was laid over black", format->title));
    }
    edited = rearrange_channels(*stored, wanted, pool);
    stored = &edited;
  }
  const Metadata kept = metadata_for_output(metadata, *format, stored->format, options, warnings);
  write_general(path, {*format, *stored, kept, options}, pool);
}

}  // namespace pipeline
