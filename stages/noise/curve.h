#pragma once

#include "stages/core/lanes.h"

namespace pipeline {

// Makes noise whose variance is proportional to (value - black)^exponent the same at every brightness. An
// exponent of 1 gives the generalised Anscombe transform, and one near 2 a logarithm. The slope is 1 at
// black + unit, so the curve tends to no change as the exponent goes to 0.
struct NoiseCurve {
  float exponent = 0;
  float black = 0;
  float unit = 1;
  float knee = 1;      // In units above black. Below it the curve goes on straight.
  float variance = 0;  // Of stabilised noise, in squared units.

  PIPELINE_HD bool bends() const { return exponent != 0; }

  template <typename V>
  PIPELINE_HD V stabilised(V value) const {
    const float root = 1 - exponent / 2;
    const V level = in_units(value);
    const V curved = greater(level, splat<V>(knee));
    const V raised = power(curved, root);
    return black + unit * (raised * (1 / root) + (level - curved) * (raised / curved));
  }

  // For a value that has been denoised. The curve bends, so the mean of stabilised samples is off
  // by a quarter of the slope of their variance. That fades towards the knee, where there is no light.
  template <typename V>
  PIPELINE_HD V restored(V value) const {
    const float root = 1 - exponent / 2;
    const V height = in_units(value);
    const V raised = greater(height * root, splat<V>(power(knee, root)));
    const V curved = lesser(power(raised, 1 / root), splat<V>(float{kLargest}));
    const V stretch = curved / raised;
    const V level = curved + lesser(height - raised * (1 / root), V{}) * stretch;
    const V deviation = stretch * square_root(variance);
    const V fade = clamped((level - knee) / lesser(deviation, curved), 0.0F, 1.0F);
    const V bias = exponent / 4 * deviation * (deviation / curved) * fade;
    return black + unit * (height == height ? level + bias : height);  // NOLINT(misc-redundant-expression)
  }

  static constexpr float kLargest = 1e12F;  // Keeps every step finite.

  // NaN stays NaN.
  template <typename V>
  PIPELINE_HD V in_units(V value) const {
    const V level = (value - black) * (1 / unit);
    const V largest = splat<V>(float{kLargest});
    return level > largest ? largest : (level < -largest ? -largest : level);
  }
};

// A run of floats to take through a curve, either way. Whole vectors are read and written.
struct CurveRun {
  NoiseCurve curve;
  bool restores = false;
  const float* from = nullptr;
  float* to = nullptr;
  int count = 0;
};

}  // namespace pipeline
