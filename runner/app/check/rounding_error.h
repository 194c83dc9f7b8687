#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "runner/frame/picture.h"

namespace pipeline {

// What two correct devices may differ by. It follows the data: one level means little in a photograph, and
// everything in a mask.
class RoundingError {
 public:
  // Of the alpha, or of all other channels. `peak` is an intensity, and by default what the picture reaches.
  static RoundingError of_picture(const Picture& expected, bool of_alpha, std::optional<double> peak);
  // Of values that are divided by their range. `step` is that between two stored integers, or 0.
  static RoundingError of_array(double step);

  double at(double expected) const { return std::max(least_, share_ * std::abs(expected)); }
  // The data has so few levels that many pixels cannot be off by one without a change in its meaning.
  bool is_coarse() const { return is_coarse_; }

 private:
  RoundingError(double least, double share, double peak, double step);

  double least_;
  double share_;
  bool is_coarse_ = false;
};

}  // namespace pipeline
