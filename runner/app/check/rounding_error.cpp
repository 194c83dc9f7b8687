#include "runner/app/check/rounding_error.h"

#include <functional>
#include <queue>
#include <vector>

#include "runner/app/check/comparison.h"

namespace pipeline {
namespace {

// The largest size of a sample, leaving out one in a thousand: a hot pixel must not loosen the check.
double peak_of(const Picture& picture, bool of_alpha) {
  const ImageFormat& format = picture.format;
  const std::size_t kept = format.shape.pixels() / 1000 + 1;
  std::priority_queue<double, std::vector<double>, std::greater<>> largest;
  std::vector<double> row(format.shape.row_samples());
  for (int y = 0; y < format.shape.rows(); ++y) {
    read_row(picture, y, row);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const double size = std::abs(row[i]);
      if (size == 0 || !std::isfinite(size) || (largest.size() == kept && size <= largest.top())) continue;
      if ((static_cast<int>(i % format.shape.channels) == format.alpha_channel()) != of_alpha) continue;
      largest.push(size);
      if (largest.size() > kept) largest.pop();
    }
  }
  // Where nearly all is zero, the few others are the data.
  if (largest.size() < kept) {
    while (largest.size() > 1) largest.pop();
  }
  return largest.empty() ? 0 : largest.top();
}

}  // namespace

RoundingError::RoundingError(double least, double share, double peak, double step)
    : least_(least), share_(share) {
  constexpr double kFewestToRound = 16;  // Fewer levels are a mask or labels.
  constexpr double kFewestFine = 100;
  if (step == 0) return;
  const double levels = std::round(peak / step);
  if (levels < kFewestToRound) return;
  least_ = std::max(least_, step);
  is_coarse_ = levels < kFewestFine;
}

RoundingError RoundingError::of_picture(const Picture& expected, bool of_alpha, std::optional<double> peak) {
  constexpr double kShare = 1e-3;  // A little more than one step of a half.
  const PixelType type = expected.format.type;
  const double size = peak ? *peak : std::min(peak_of(expected, of_alpha), 1.0);
  if (is_integer(type)) return {kShare * size, kShare, size, 1 / white_of(type)};
  constexpr double kAroundZero = 1e-6;  // What float arithmetic leaves where values near 1 cancel.
  constexpr double kLeastHalf = 0x1p-24;
  return {size == 0 ? kAroundZero : std::max(kShare * size, type == PixelType::half ? kLeastHalf : 0), kShare,
          size, 0};
}

RoundingError RoundingError::of_array(double step) { return {1e-4, 1e-6, 1, step}; }

}  // namespace pipeline
