#include "runner/batch/stored_units.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "runner/base/ratio.h"
#include "runner/base/text.h"
#include "runner/batch/config/values.h"
#include "runner/frame/number_types.h"
#include "stages/core/sample.h"

namespace pipeline {
namespace {

bool is_any_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// After one of these, the input's type no longer tells the scale.
bool may_change_scale(const ResolvedStage& stage) {
  return is_any_of(stage.name, {"exposure", "gamma", "levels", "multiply", "divide", "threshold", "convolve",
                                "color_matrix", "lut", "transfer", "colorspace", "project", "use"});
}

// The numbers of a parameter that stand for levels of the image, and not for factors or shares.
Numbers intensities_in(const ResolvedStage& stage, const ResolvedValue& resolved) {
  if (!resolved.value) return {};
  const Value& value = *resolved.value;
  if (is_any_of(stage.name, {"add", "subtract"}) && resolved.name == "image")
    return {parse_ratio(std::get<std::string>(value)).value_or(0)};
  if (!resolved.is_intensity || resolved.name.starts_with("out_") ||
      is_any_of(resolved.name, {"scale", "amount", "opacity", "stops", "gamma"}))
    return {};
  if (const auto* numbers = std::get_if<Numbers>(&value)) return *numbers;
  const auto* number = std::get_if<double>(&value);
  return number != nullptr ? Numbers{*number} : Numbers();
}

}  // namespace

StoredLevels levels_of(PixelType type, int bits) {
  const bool is_widened =
      bits > 0 && bits < 8 * size_of(type) && std::fmod(std::log2(white_of(type) + 1), 8) == 0;
  return {type, is_widened ? std::exp2(bits) - 1 : white_of(type)};
}

Picture as_counts(const Picture& picture, double white, HostPool& pool) {
  const ImageFormat format{picture.format.shape, PixelType::float32, picture.format.alpha};
  Picture result{format, Encoding::pixels, pool.allocate(format.bytes())};
  const double full = white_of(picture.format.type);
  with_number_type(number_type(picture.format.type), [&]<typename T>(T /*type*/) {
    const auto* from = reinterpret_cast<const T*>(picture.bytes.data());
    auto* to = reinterpret_cast<float*>(result.bytes.data());
    for (std::size_t pixel = 0; pixel < format.shape.pixels(); ++pixel) {
      for (int c = 0; c < format.shape.channels; ++c) {
        const auto value = static_cast<double>(*from++);
        const double count = white == full ? value : std::round(value * white / full);
        *to++ = static_cast<float>(c == format.alpha_channel() ? value / full : count);
      }
    }
  });
  return result;
}

ClipLevels clip_levels(NumberType type, const Scaling& scaling) {
  ClipLevels levels;
  if (type == NumberType::logical) return levels;
  with_number_type(type, [&]<typename T>(T /*type*/) {
    if constexpr (std::is_integral_v<T>) {
      const auto value_of = [&](double stored) {
        return static_cast<float>(stored * scaling.slope + scaling.intercept);
      };
      const float first = value_of(static_cast<double>(std::numeric_limits<T>::min()) + 0.5);
      const float last = value_of(static_cast<double>(std::numeric_limits<T>::max()) - 0.5);
      levels = {std::min(first, last), std::max(first, last)};
    }
  });
  return levels;
}

ClipLevels clip_levels(const StoredLevels& levels, bool counts_as_stored) {
  if (!is_integer(levels.type)) return {};
  const double step = counts_as_stored ? 1 : 1 / levels.white;
  return {clip_levels(number_type(levels.type), {step}).low, static_cast<float>((levels.white - 0.5) * step)};
}

Warnings wrong_scale_warnings(const Config& config, bool counts_as_stored, double white) {
  Warnings warnings;
  for (const ResolvedStage& stage : config.resolved_stages) {
    for (const ResolvedValue& resolved : stage.values) {
      for (const double number : intensities_in(stage, resolved)) {
        const std::string start =
            fmt::format("{}: `{}: {}`", stage.name, resolved.name, describe_value(number));
        const bool is_a_difference = is_any_of(resolved.name, {"noise", "range", "threshold"});
        if (!counts_as_stored && std::abs(number) > (is_a_difference ? 1 : 2)) {
          warnings.push_back(
              fmt::format("{} is past white, since intensities run from 0 to 1 here; write {}/{}, or set "
                          "`input.units: stored`",
                          start, number, white));
        } else if (counts_as_stored && is_a_difference && number > 0 && number < 0.25) {
          warnings.push_back(start + " is far less than one level, since intensities count as stored here");
        }
      }
    }
    if (may_change_scale(stage)) break;
  }
  return warnings;
}

}  // namespace pipeline
