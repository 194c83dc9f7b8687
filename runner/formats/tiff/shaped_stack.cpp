// tifffile's own description: {"shape": [3, 5, 64, 64], "axes": "TZYX"}.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "runner/base/text.h"
#include "runner/formats/tiff/stack_dialects.h"

namespace pipeline {
namespace {

constexpr std::string_view kAxes = "\"axes\": \"";

std::string_view letters_in(std::string_view json) {
  const std::size_t start = json.find(kAxes);
  if (start == std::string_view::npos) return {};
  json.remove_prefix(start + kAxes.size());
  return json.substr(0, json.find('"'));
}

// An axis without a name is Q, as in tifffile.
std::vector<PageAxis> axes_in(std::string_view json) {
  const auto sides = split(json.substr(0, json.find(']')).substr(json.find('[') + 1), ',');
  const std::string_view letters = letters_in(json);
  std::vector<PageAxis> axes;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    const bool is_named = letters.size() == sides.size() && letters.find(letters[i]) == i;
    axes.push_back({is_named ? letters[i] : 'Q', parse_number<std::size_t>(trim(sides[i])).value_or(1)});
  }
  return axes;
}

}  // namespace

bool shape_names_axes(std::string_view json) {
  const std::string_view letters = letters_in(json);
  return letters.substr(0, letters.find_first_of("YX")).find_first_of("TZC") != std::string_view::npos;
}

StackLayout read_shape_layout(std::string_view json, const TiffPage& page, std::size_t pages) {
  // The last axes are those of a page.
  std::vector<PageAxis> axes = axes_in(json);
  const double page_samples =
      static_cast<double>(page.width) * static_cast<double>(page.height) * static_cast<double>(page.channels);
  double samples = 1;
  const auto is_of_page = [&](const PageAxis& axis) {
    return samples < page_samples || (axis.size == 1 && (axis.letter == 'Y' || axis.letter == 'X'));
  };
  for (; !axes.empty() && is_of_page(axes.back()); axes.pop_back())
    samples *= static_cast<double>(axes.back().size);
  if (samples != page_samples) {
    throw IoError(fmt::format("its description disagrees with its pages: its shape does not end in {}x{}",
                              page.height, page.width));
  }
  require_pages("tifffile", axes, pages);
  if (std::ranges::any_of(axes,
                          [](const PageAxis& axis) { return axis.letter == 'Y' || axis.letter == 'X'; }))
    throw IoError("its pages are not planes of Y and X; save it with those as its last axes");

  if (shape_names_axes(json)) return layout_in_order(std::move(axes));
  if (std::ranges::count(axes, pages, &PageAxis::size) == 0) {
    throw IoError(
        "is a hyperstack whose axes have no names; save it with them, as metadata={'axes': 'TZYX'} does");
  }
  return layout_in_order({{'Z', pages}});
}

void follow_shape_axes(std::string& json, const AxisEdit& edit) {
  std::vector<PageAxis> axes = edit.after.axes;
  std::erase_if(
      axes, [&](const PageAxis& axis) { return axis.size == 1 && edit.before.size_along(axis.letter) > 1; });
  const Shape& page = edit.page.shape;
  axes.push_back({'Y', static_cast<std::size_t>(page.height)});
  axes.push_back({'X', static_cast<std::size_t>(page.width)});
  if (page.channels > 1) axes.push_back({'S', static_cast<std::size_t>(page.channels)});
  std::string letters;
  std::vector<std::size_t> sides;
  for (const auto& [letter, size] : axes) {
    letters += letter;
    sides.push_back(size);
  }

  std::string rest = json.find(']') == std::string_view::npos ? "}" : json.substr(json.find(']') + 1);
  if (const std::size_t start = rest.find(kAxes); start != std::string_view::npos) {
    rest.replace(start + kAxes.size(), letters_in(rest).size(), letters);
  } else {
    rest.insert(0, fmt::format(", {}{}\"", kAxes, letters));
  }
  json = fmt::format("{{\"shape\": [{}]{}", fmt::join(sides, ", "), rest);
}

}  // namespace pipeline
