#include <fmt/format.h>

#include <algorithm>

#include "runner/app/library/array_frames.h"
#include "runner/app/library/errors.h"
#include "runner/app/library/runs.h"

namespace pipeline {
namespace {

void check_size(const ImageLayout& layout, std::size_t bytes) {
  const ImageFormat format{{layout.width, layout.height, layout.channels, layout.depth},
                           pixel_type(layout.type)};
  if (std::min({layout.width, layout.height, layout.depth, layout.channels}) < 1) return;  // Refused later.
  // In floating point, where sides that make no sense cannot overflow.
  const double expected = static_cast<double>(layout.height) * layout.depth * layout.width * layout.channels *
                          size_of(format.type);
  if (expected == static_cast<double>(bytes)) return;
  throw UsageError(
      fmt::format("the image ({}) takes {} bytes, and {} were given", describe(format), expected, bytes));
}

Image as_image(const OutputArray& array) {
  const ArrayLayout& layout = array.layout;
  const ImageFormat format = ArrayFrames(layout, array.data, UINT64_MAX).format();
  const Shape& shape = format.shape;
  return {{shape.width, shape.height, shape.depth, shape.channels, layout.type, layout.scale, layout.alpha},
          {static_cast<const std::byte*>(array.data), format.bytes()},
          array.owner};
}

}  // namespace

ImageResult run_on_image(const Config& config, SharedDevices& devices, const ImageLayout& layout,
                         std::span<const std::byte> samples, const ImageOptions& options,
                         const RunControl& control) {
  const InputArray input{{.axes = "ZYXC",
                          .shape = {layout.depth, layout.height, layout.width, layout.channels},
                          .type = layout.type,
                          .scale = layout.scale,
                          .alpha = layout.alpha},
                         samples.data()};
  with_public_errors([&] { check_size(layout, samples.size()); });
  const ArrayResult arrays =
      run_on_array(config, devices, input,
                   {options.wants_image, options.side_outputs, options.type, options.name}, control);
  ImageResult result{.warnings = arrays.warnings};
  if (options.wants_image) result.image = as_image(arrays.image);
  for (const auto& [name, array] : arrays.side_outputs) result.side_outputs[name] = as_image(array);
  return result;
}

}  // namespace pipeline
