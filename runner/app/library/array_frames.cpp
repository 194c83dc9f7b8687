#include "runner/app/library/array_frames.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <string_view>
#include <utility>

#include "runner/base/text.h"
#include "runner/base/usage_error.h"

namespace pipeline {
namespace {

static_assert(static_cast<int>(SampleType::float64) == static_cast<int>(PixelType::float64));
static_assert(static_cast<int>(AlphaChannel::premultiplied) == static_cast<int>(Alpha::premultiplied));

constexpr std::int64_t kLongestSide = std::numeric_limits<int>::max();

void check_axes(const ArrayLayout& layout) {
  const std::string& axes = layout.axes;
  const auto is_known_and_single = [&](char axis) {
    return std::string_view("NTZYXC").find(axis) != std::string_view::npos &&
           std::ranges::count(axes, axis) == 1;
  };
  if (!std::ranges::all_of(axes + "YX", is_known_and_single)) {
    throw UsageError(
        "axes takes Y and X, and any of Z, C (channels), T (time) and N (unrelated images), each "
        "once, not " +
        in_quotes(axes));
  }
  if (axes.size() != layout.shape.size()) {
    throw UsageError(fmt::format("axes {} has {}, and the array has {}", in_quotes(axes),
                                 counted(axes.size(), "letter"), counted(layout.shape.size(), "dimension")));
  }
  if (!layout.strides.empty() && layout.strides.size() != layout.shape.size())
    throw UsageError("the array needs one stride for each of its axes, or none");
  if (std::ranges::min(layout.shape) < 1)
    throw UsageError("the image is empty: its width, height, depth and channels must be at least 1");
  if (std::ranges::max(layout.shape) > kLongestSide)
    throw UsageError(fmt::format("no axis may be longer than {}", kLongestSide));
}

void pack(ArrayLayout& layout) {
  layout.strides.resize(layout.shape.size());
  std::uint64_t stride = 1;  // Unsigned, since a shape that overflows is refused later.
  for (std::size_t i = layout.shape.size(); i-- > 0;)
    layout.strides[i] = static_cast<std::int64_t>(std::exchange(stride, stride * layout.shape[i]));
}

}  // namespace

PixelType pixel_type(SampleType type) {
  if (type > SampleType::float64) throw UsageError("the sample type is none of SampleType's");
  return static_cast<PixelType>(type);
}

ArrayFrames::ArrayFrames(ArrayLayout layout, const void* data, std::uint64_t max_pixels)
    : layout_(std::move(layout)), data_(static_cast<std::byte*>(const_cast<void*>(data))) {
  check_axes(layout_);
  if (layout_.strides.empty()) pack(layout_);
  const auto side = [this](char axis) { return static_cast<int>(size_along(axis)); };
  format_ = {{side('X'), side('Y'), side('C'), side('Z')},
             pixel_type(layout_.type),
             static_cast<Alpha>(layout_.alpha)};
  const int channels = format_.shape.channels;
  if (format_.alpha != Alpha::none && (channels == 1 || channels == 3))
    throw UsageError(fmt::format("an image of {} has no alpha", counted(channels, "channel")));
  if (size_along('Y') * size_along('Z') > kLongestSide || format_.shape.pixels() > max_pixels) {
    throw UsageError(fmt::format("the image ({}) has more than {} pixels; raise it with limits.pixels",
                                 describe(format_), max_pixels));
  }
}

ImageFormat ArrayFrames::format_for_stages() const {
  return {format_.shape, has_own_units() ? PixelType::float32 : format_.type, format_.alpha};
}

std::int64_t ArrayFrames::size_along(char axis) const {
  const std::size_t index = layout_.axes.find(axis);
  return index == std::string::npos ? 1 : layout_.shape[index];
}

std::int64_t ArrayFrames::stride_along(char axis) const {
  return size_along(axis) == 1 ? 0 : layout_.strides[layout_.axes.find(axis)];
}

StridedSamples ArrayFrames::frame(std::int64_t n, std::int64_t t) const {
  std::byte* const first = data_ + (n * stride_along('N') + t * stride_along('T')) * size_of(format_.type);
  return {first, format_.type, stride_along('Z'), stride_along('Y'), stride_along('X'), stride_along('C')};
}

ArrayLayout ArrayFrames::layout_of(const ImageFormat& result) const {
  const Shape& shape = result.shape;
  std::string axes = layout_.axes;
  if (shape.channels == 1 && format_.shape.channels > 1 && axes.back() == 'C') axes.pop_back();
  if (shape.channels > 1 && axes.find('C') == std::string::npos) axes += 'C';
  if (shape.depth == 1 && format_.shape.depth > 1) std::erase(axes, 'Z');
  if (shape.depth > 1 && axes.find('Z') == std::string::npos) axes.insert(axes.find('Y'), "Z");

  ArrayLayout layout{.axes = axes,
                     .type = static_cast<SampleType>(result.type),
                     .scale = layout_.scale,
                     .alpha = static_cast<AlphaChannel>(result.alpha),
                     .cuda_device = layout_.cuda_device};
  const std::map<char, std::int64_t> sizes{{'X', shape.width},     {'Y', shape.height},
                                           {'Z', shape.depth},     {'C', shape.channels},
                                           {'N', size_along('N')}, {'T', size_along('T')}};
  for (const char axis : axes) layout.shape.push_back(sizes.at(axis));
  pack(layout);
  return layout;
}

}  // namespace pipeline
