#include "runner/formats/tiff/stack_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "runner/base/text.h"
#include "runner/formats/tiff/stack_dialects.h"
#include "runner/formats/tiff/tiff_description.h"

namespace pipeline {
namespace {

bool is_position(char letter) { return letter != 'T' && letter != 'Z' && letter != 'C'; }

}  // namespace

std::size_t StackLayout::size_along(char letter) const {
  std::size_t size = 1;
  for (const PageAxis& axis : axes) size *= axis.letter == letter ? axis.size : 1;
  return size;
}

std::size_t StackLayout::positions() const {
  std::size_t size = 1;
  for (const PageAxis& axis : axes) size *= is_position(axis.letter) ? axis.size : 1;
  return size;
}

std::pair<FramePlace, std::size_t> StackLayout::plane_at(std::size_t step) const {
  FramePlace place;
  std::size_t channel = 0;
  std::size_t positions_so_far = 1;
  for (const auto& [letter, size] : std::views::reverse(axes)) {
    const std::size_t index = step % size;
    step /= size;
    if (letter == 'T') place.time = index;
    if (letter == 'Z') place.slice = index;
    if (letter == 'C') channel = index;
    if (!is_position(letter)) continue;
    place.position += index * positions_so_far;
    positions_so_far *= size;
  }
  return {place, channel};
}

StackLayout layout_in_order(std::vector<PageAxis> axes) {
  StackLayout layout{std::move(axes)};
  layout.channel_names.resize(layout.channels());
  layout.pages.resize(layout.planes());
  for (std::size_t page = 0; page < layout.pages.size(); ++page) {
    const auto [place, channel] = layout.plane_at(page);
    layout.pages[layout.index_of(place, channel)] = page;
  }
  return layout;
}

void require_pages(std::string_view whose, const std::vector<PageAxis>& sizes, std::size_t pages) {
  double planes = 1;  // In floating point, where no product overflows.
  std::vector<std::string> parts;
  for (const auto& [letter, size] : sizes) {
    planes *= static_cast<double>(size);
    if (size != 1) parts.push_back(fmt::format("{} {}", printable({&letter, 1}), size));
  }
  if (planes == static_cast<double>(pages)) return;
  throw IoError(
      fmt::format("its {} description disagrees with its pages: it tells of {:.0f} planes{}, and the "
                  "file has {}",
                  whose, planes, parts.empty() ? "" : " (" + join(parts, ", ") + ")", pages));
}

bool names_axes(std::string_view description) {
  switch (dialect_of(description)) {
    case TiffDialect::imagej:
      return imagej_names_axes(description);
    case TiffDialect::ome:
      return ome_names_axes(description);
    case TiffDialect::tifffile:
      return shape_names_axes(description);
    default:
      return false;
  }
}

std::optional<StackLayout> read_stack_layout(const Metadata& metadata, const TiffPage& page,
                                             std::size_t pages, std::string_view file_name) {
  const std::string& description = metadata.tiff_description;
  const TiffDialect dialect = dialect_of(description);
  if (pages == 1) return std::nullopt;
  if (dialect == TiffDialect::tifffile) return read_shape_layout(description, page, pages);
  if (!names_axes(description)) return std::nullopt;
  return dialect == TiffDialect::imagej ? read_imagej_layout(metadata, page, pages)
                                        : read_ome_layout(description, page, pages, file_name);
}

Calibration calibration_of(const Metadata& metadata) {
  Calibration calibration;
  if (const auto& resolution = metadata.resolution) {
    const double length = resolution->per_inch ? 1000 * kMetresPerInch : resolution->x;
    calibration = {{length / resolution->x, length / resolution->y}, resolution->per_inch ? "mm" : ""};
  }
  const TiffDialect dialect = dialect_of(metadata.tiff_description);
  if (dialect == TiffDialect::imagej) read_imagej_calibration(metadata, calibration);
  if (dialect == TiffDialect::ome) read_ome_calibration(metadata.tiff_description, calibration);
  return calibration;
}

bool AxisEdit::keeps_planes() const {
  return before.times() == after.times() && before.slices() == after.slices() &&
         std::ranges::equal(channels, std::views::iota(std::size_t{0}, before.channels()));
}

}  // namespace pipeline
