#include "runner/batch/size_limits.h"

#include <fmt/format.h>

#include "runner/chain/plan.h"
#include "runner/formats/metadata.h"

namespace pipeline {

ImageFormat largest_within_limit(const Config& config, std::span<const NamedStage> stages,
                                 const FrameDescription& input, std::size_t volumes) {
  ImageFormat largest = input.format;
  for (std::size_t i = 0; i < stages.size(); ++i) {
    if (!stages[i].stage->changes_geometry()) continue;
    const ImageFormat result = description_after(input, stages.first(i + 1)).format;
    const Shape& shape = result.shape;
    // In floating point, where no product overflows.
    const double pixels = 1.0 * shape.width * shape.height * shape.depth * static_cast<double>(volumes);
    if (pixels > static_cast<double>(config.max_pixels)) {
      throw IoError(fmt::format(
          "{}: the result would have {}x{}{}{} pixels, more than the limit of {}; raise "
          "limits.pixels if that "
          "is meant",
          stages[i].name, shape.width, shape.height, shape.is_volume() ? fmt::format("x{}", shape.depth) : "",
          volumes > 1 ? fmt::format("x{}", volumes) : "", config.max_pixels));
    }
    if (shape.pixels() > largest.shape.pixels()) largest = result;
  }
  return largest;
}

std::size_t padded_bytes(ImageFormat stored, const Metadata* metadata, const WriteOptions& options) {
  const FileFormat* format = picture_output_format(options.extension);
  const auto window = format != nullptr ? window_to_cut(metadata, *format, options) : std::nullopt;
  if (!window) return 0;
  stored.shape.width = window->width;
  stored.shape.height = window->height;
  return stored.bytes();
}

}  // namespace pipeline
