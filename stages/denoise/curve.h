#pragma once

// The curve that brings dim and scene-linear pictures into the range that the network knows.
// training/curve.py is its twin.

#include <memory>

#include "stages/core/operation.h"

namespace pipeline {

// Channels that are denoised together: red, green and blue, or one alone.
struct ColourSet {
  int first = 0;
  int count = 1;

  PIPELINE_HD int group() const { return first / kGroup; }
};

// Beyond this a sample counts as missing, and differences of the others stay finite.
inline constexpr float kLargestSample = 1e30F;

// A cube root from `black - toe`, which reaches 1 after `span`. Below `black` it goes on straight. With a toe
// of 0 it is straight all the way.
struct Curve {
  float black = 0;
  float toe = 0;
  float span = 1;
  float dimmest_firefly = 2;

  PIPELINE_HD bool bends() const { return toe > 0; }

  PIPELINE_HD float operator()(float value) const {
    const float above = value - black;
    value = bends() ? cbrtf((greater(above, 0.0F) + toe) / span) * (1 + lesser(above, 0.0F) / (3 * toe))
                    : above / span;
    return clamped(value, -1.0F, 16.0F);  // fp16 needs room inside the network.
  }

  // The value that lies `change` from `value` on the curve. Where there is no change it is exact.
  PIPELINE_HD float moved(float value, float change) const {
    if (!bends()) return value + change * span;
    const float knee = cbrtf(toe / span);
    const auto above_black = [&](float curved) {
      return curved > knee ? curved * curved * curved * span - toe : (curved / knee - 1) * 3 * toe;
    };
    const float curved = (*this)(value);
    return value + (above_black(curved + change) - above_black(curved));
  }
};

// Chooses the curve from percentiles of some samples. They are exact, so every device chooses the same.
struct CurveKernel {
  static constexpr int kSamples = 8192;
  // The ranks of percentiles 0.1, 10 and 99.9.
  static constexpr int kBlack = kSamples / 1000;
  static constexpr int kDark = kSamples / 10;
  static constexpr int kHigh = kSamples - 1 - kBlack;

  ColourSet colours;
  PixelType type = PixelType::float32;

  // The plastic number's sequence spreads them evenly, and locks onto no pattern in the picture.
  PIPELINE_HD float sample(const Source& source, std::uint32_t index) const {
    const auto place = [&](std::uint32_t step, int extent) {
      return static_cast<int>(std::uint64_t{index * step} * extent >> 32);
    };
    const Pixel pixel = load_pixel(source, {}, place(3242174889U, source.width()),
                                   place(2447445413U, source.height()), colours.group());
    const float value = pixel[colours.first % kGroup + static_cast<int>(index) % colours.count];
    return magnitude(value) <= kLargestSample ? value : 0;
  }

  // `middle` is the median of what is not zero, since a render's empty background says nothing of its light.
  PIPELINE_HD Pixel curve(float black, float dark, float middle, float high) const {
    const float range = high - black;
    middle = greater(middle - black, 0.0F);
    const float least = 1e-6F * magnitude(high) + 1e-20F;
    const bool is_dim = size_of(type) == 1 ? high < 1.0F / 16 : high < 0.26F || range < 1.0F / 16;
    const bool is_out_of_range = is_dim || range == 0 || high > 2 || black < -1;
    const bool is_float = !is_integer(type);
    const bool looks_linear = middle < 0.2F * range || (is_float && black > 0 && black < high / 30);

    Curve chosen;
    if (looks_linear && (is_float || is_out_of_range)) {
      // The toe is as wide as the darkest tenth, so that read noise around black stays symmetric. Light that
      // is all positive bends from zero at the latest, which lifts its shadows.
      float toe = dark - black + 0.05F * middle;
      if (black > 0) toe = lesser(toe, black + 0.005F * middle);
      toe = greater(toe, least);
      chosen = {black, toe, lesser(range + toe, 30 * (middle + toe)), black + 4 * (middle + toe)};
    } else if (is_out_of_range) {
      const float origin = magnitude(black) < range ? lesser(black, 0.0F) : black - range / 2;
      const float span = greater(1.25F * (high - origin), least);
      // A picture of one value has no noise, and any dots on it are drawn.
      chosen = {origin, 0, span, range == 0 ? kLargestSample : origin + 2 * span};
    }
    return same_bits<Pixel>(chosen);
  }
};

// Its result is one pixel, which holds a Curve.
std::shared_ptr<const Operation> make_curve_choice(Shape input, const CurveKernel& kernel);

}  // namespace pipeline
