// The slope and intercept with which integers stand for a result's values.

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "runner/formats/array_io.h"
#include "runner/frame/number_types.h"

namespace pipeline {
namespace {

struct Range {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
};

Range range_of(NumberType type) {
  Range range;
  with_number_type(type, [&]<typename T>(T /*type*/) {
    if constexpr (std::is_integral_v<T>) {
      range = {static_cast<double>(std::numeric_limits<T>::min()),
               static_cast<double>(std::numeric_limits<T>::max())};
    }
  });
  return range;
}

template <typename T>
Scaling choose_scaling(std::span<const T> values, const Range& room, const Scaling& old) {
  Range range;
  bool are_whole = true;
  bool are_old_steps = true;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    range = {std::min(range.low, value), std::max(range.high, value)};
    are_whole = are_whole && value == std::rint(value);
    are_old_steps = are_old_steps && std::abs(std::remainder(value - old.intercept, old.slope)) <=
                                         std::abs(value) * 0x1p-22;  // A float's rounding.
  }
  if (range.low > range.high) return old;
  const auto holds = [&](const Scaling& scaling) {
    return std::ranges::all_of(std::array{range.low, range.high}, [&](double value) {
      const double stored = std::round((value - scaling.intercept) / scaling.slope);
      return stored >= room.low && stored <= room.high;
    });
  };
  if (are_old_steps && holds(old)) return old;
  if (are_whole && holds({})) return {};
  constexpr double kFewestSteps = 64;
  if (holds(old) && range.high - range.low >= kFewestSteps * std::abs(old.slope)) return old;

  // The header holds both numbers as floats. Zero, the usual background, stays exact.
  const double most = std::min(room.high, 0x1p23);
  if (range.low >= 0 || room.low < 0) return {static_cast<float>(std::max(range.high, -range.low) / most), 0};
  const auto slope = static_cast<float>((std::max(range.high, 0.0) - range.low) / (most - 1));
  return {slope, static_cast<float>(std::floor(range.low / slope) * slope)};
}

}  // namespace

Scaling scaling_for(const ArrayView& values, NumberType type, const Scaling& old) {
  const std::size_t count = values.format.count();
  const Scaling chosen =
      values.format.type == NumberType::float32
          ? choose_scaling(std::span(reinterpret_cast<const float*>(values.data), count), range_of(type), old)
          : choose_scaling(std::span(reinterpret_cast<const double*>(values.data), count), range_of(type),
                           old);
  return std::isnormal(chosen.slope) ? chosen : old;
}

}  // namespace pipeline
