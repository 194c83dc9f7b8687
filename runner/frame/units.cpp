#include "runner/frame/units.h"

#include <cmath>
#include <map>

#include "runner/base/ratio.h"
#include "runner/base/text.h"
#include "runner/base/usage_error.h"

namespace pipeline {
namespace {

using Units = std::map<std::string, double, std::less<>>;

double look_up(const Units& units, std::string_view unit) {
  std::string word = to_lower(trim(unit));
  // The micro sign, Greek mu, ImageJ's escape, XML's, and Latin-1.
  for (const std::string_view micro : {"\u00b5", "\u03bc", "\\u00b5", "&#181;", "&#xb5;", "\xb5"}) {
    if (word.starts_with(micro)) word.replace(0, micro.size(), "u");
  }
  if (!units.contains(word) && word.size() > 3 && word.ends_with('s')) word.pop_back();
  const auto found = units.find(word);
  return found == units.end() ? 0 : found->second;
}

}  // namespace

double metres_in(std::string_view unit) {
  static const Units units{{"m", 1},
                           {"meter", 1},
                           {"metre", 1},
                           {"cm", 1e-2},
                           {"mm", 1e-3},
                           {"millimeter", 1e-3},
                           {"millimetre", 1e-3},
                           {"um", 1e-6},
                           {"micron", 1e-6},
                           {"micrometer", 1e-6},
                           {"micrometre", 1e-6},
                           {"nm", 1e-9},
                           {"nanometer", 1e-9},
                           {"nanometre", 1e-9},
                           {"in", 0.0254},
                           {"inch", 0.0254}};
  return look_up(units, unit);
}

double seconds_in(std::string_view unit) {
  static const Units units{{"s", 1},       {"sec", 1},   {"second", 1}, {"ms", 1e-3},
                           {"msec", 1e-3}, {"us", 1e-6}, {"min", 60},   {"minute", 60},
                           {"h", 3600},    {"hr", 3600}, {"hour", 3600}};
  return look_up(units, unit);
}

std::optional<Length> parse_length(std::string_view text) {
  text = trim(text);
  const std::size_t end = text.find_first_not_of("0123456789.,+-eE ");
  if (end == std::string_view::npos || metres_in(text.substr(end)) == 0) return std::nullopt;
  const auto number = parse_ratio(text.substr(0, end));
  if (!number || !std::isfinite(*number) || *number < 0)
    throw SyntaxError(in_quotes(text) + " is not a length; write one such as 1.5 mm, with a decimal point");
  return Length{*number, metres_in(text.substr(end)), std::string(text)};
}

std::array<double, 3> spacing_in_metres(const FrameDescription& image) {
  const double unit = metres_in(image.calibration.unit);
  const auto [x, y, z] = image.calibration.spacing;
  const PixelMap::Point size = image.placement.pixel_size({x, y});
  return {size.x * unit, size.y * unit, z * unit};
}

}  // namespace pipeline
