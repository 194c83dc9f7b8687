#pragma once

// Finds how noise changes with brightness. Brightness runs from 0 at the darkest block to 1 at the brightest.

#include "stages/noise/curve.h"
#include "stages/noise/histogram.h"

namespace pipeline {

// The noise at one brightness. Knots are half an octave apart, to serve linear light too.
struct Knot {
  static constexpr int kCount = 33;
  static constexpr float kFinest = 1.0F / 65536;

  float brightness;
  float log_deviation;
  float weight;

  PIPELINE_HD static float position_of(float brightness) {
    return clamped(2 * log2f(brightness / kFinest + 1), 0.0F, kCount - 1.001F);
  }

  PIPELINE_HD static Knot of(int index, const DeviationHistogram& blocks) {
    // Blocks of noise alone crowd together; those of texture spread out.
    const float spread = logf(blocks.quantile(0.4F) / blocks.quantile(0.1F));
    const float count = blocks.weight();
    return {(exp2f(0.5F * static_cast<float>(index)) - 1) * kFinest, logf(blocks.quantile(0.25F)),
            count / (count + 30) / (1 + squared(squared(spread / 0.25F)))};
  }
};

// A straight line through the knots, of log deviation against log(brightness + offset).
struct PowerLaw {
  static constexpr int kOffsets = 37;        // To try.
  static constexpr float kSteepest = 0.95F;  // At 1 the curve would need a logarithm.
  static constexpr float kTolerance = 0.1F;  // A knot this far above the line counts half.

  float offset = 0;
  float slope = 0;
  float centre = 0;  // With `height`, the line's centre of weight.
  float height = 0;
  float weight = 0;
  float change = 0;   // How much the line varies over the knots,
  float scatter = 0;  // and how much they vary around it.
  float loss = 0.01F;

  PIPELINE_HD static float log2_offset(int index) { return 0.5F * static_cast<float>(index) - 16; }

  // Texture only adds to what a knot sees, so those above the line lose weight.
  PIPELINE_HD static PowerLaw through(const Knot* knots, float offset) {
    // Knots within a fraction of the noise of black add nothing, and mislead where photons are few.
    float lost_in_noise = Knot::kFinest;
    float still_lost = 1;
    PIPELINE_UNROLL
    for (int n = 1; n < Knot::kCount; ++n) {
      const Knot& knot = knots[n];
      const float is_lost = clamped(3 * (knot.log_deviation - logf(knot.brightness)) + 1, 0.0F, 1.0F);
      const float is_sure = clamped(4 * knot.weight - 0.4F, 0.0F, 1.0F);
      still_lost *= 1 - is_sure * (1 - is_lost);
      lost_in_noise = greater(lost_in_noise, knot.brightness * is_lost * is_sure * still_lost);
    }
    const float per_noise = 1 / lost_in_noise;
    float x[Knot::kCount];
    float y[Knot::kCount];
    float weights[Knot::kCount];
    PIPELINE_UNROLL
    for (int n = 0; n < Knot::kCount; ++n) {
      x[n] = logf(knots[n].brightness + offset);
      y[n] = knots[n].log_deviation;
      weights[n] = knots[n].weight * clamped(3 * knots[n].brightness * per_noise - 0.5F, 0.0F, 1.0F);
    }
    PowerLaw line{.offset = offset, .centre = x[Knot::kCount - 3]};
    PIPELINE_NO_UNROLL
    for (int round = 0; round < 5; ++round) line.refit(x, y, weights, round > 0);
    PIPELINE_UNROLL
    for (int n = 0; n < Knot::kCount; ++n) {
      const float above = (y[n] - line.height - line.slope * (x[n] - line.centre)) * (1 / kTolerance);
      line.loss += weights[n] * (logf(1 + squared(greater(above, 0.0F))) + squared(lesser(above, 0.0F)));
    }
    return line;
  }

  // With less than about one photon a pixel no curve can even the noise out. Anscombe's answer is to add 3/8
  // of a photon, where the offset is 0.6 deviations: this is what the offset lacks of that.
  PIPELINE_HD float shortfall() const {
    if (slope <= 0) return 0;
    const float least = expf((logf(0.6F) + height - slope * centre) / (1 - slope));
    return greater(lesser(least, 1.0F) - offset, 0.0F);
  }

  // The sums are taken about the last line, which keeps them small.
  PIPELINE_HD void refit(const float* x, const float* y, const float* weights, bool has_line) {
    float total = 1e-9F;
    float sum_x = 0;
    float sum_r = 0;
    float sum_xx = 0;
    float sum_xr = 0;
    float sum_rr = 0;
    PIPELINE_UNROLL
    for (int n = 0; n < Knot::kCount; ++n) {
      const float along = x[n] - centre;
      const float above = y[n] - height - slope * along;
      const float share = has_line ? reciprocal(1 + squared(greater(above, 0.0F) * (1 / kTolerance))) : 1;
      const float counted = weights[n] * share;
      total += counted;
      sum_x += counted * along;
      sum_r += counted * above;
      sum_xx += counted * along * along;
      sum_xr += counted * along * above;
      sum_rr += counted * above * above;
    }
    const float mean_x = sum_x / total;
    const float spread = greater(sum_xx / total - mean_x * mean_x, 0.0F);
    centre += mean_x;
    height += slope * mean_x + sum_r / total;
    // After a tone curve, noise falls with brightness. It does so gently, which takes a large offset.
    const float lowest = -0.8F * clamped(12 * offset - 0.25F, 0.0F, 1.0F);
    slope = clamped(slope + (sum_xr - mean_x * sum_r) / total / (spread + 1e-4F), lowest, kSteepest);
    weight = total;
    change = magnitude(slope) * square_root(spread);
    scatter = square_root(sum_rr / total);
  }

  // A full division would stop a CUDA thread from overlapping the knots.
  PIPELINE_HD static float reciprocal(float value) {
#ifdef __CUDA_ARCH__
    return __fdividef(1, value);
#else
    return 1 / value;
#endif
  }
};

struct CurveFit {
  NoiseCurve curve;  // In the picture's own units.
  float adoption;    // 0 where the knots show no sure change.
  float black;       // Where the fitted variance is 0, or has its pole.
  float starved;     // The brightness below which the curve cannot even the noise out.

  // What a block of this brightness counts for.
  PIPELINE_HD float weight_at(float brightness) const {
    return starved > 0 ? blend(0.001F, 1, ramp(brightness, starved, 3 * starved)) : 1;
  }

  // `losses` has that of the line for each offset.
  PIPELINE_HD static CurveFit of(const Knot* knots, const float* losses, float darkest, float range) {
    float least = losses[0];
    PIPELINE_UNROLL
    for (int n = 1; n < PowerLaw::kOffsets; ++n) least = lesser(least, losses[n]);
    const float zero = log2f(greater(darkest / range, 1e-9F));
    float sum = 0;
    float total = 0;
    PIPELINE_UNROLL
    for (int n = 0; n < PowerLaw::kOffsets; ++n) {
      // In linear light, black is most often at 0.
      const float prior =
          1 + 100 * PowerLaw::reciprocal(1 + squared(squared(3 * (PowerLaw::log2_offset(n) - zero))));
      const float weight = prior * squared(squared(squared(least * PowerLaw::reciprocal(losses[n]))));
      sum += weight * PowerLaw::log2_offset(n);
      total += weight;
    }
    const PowerLaw line = PowerLaw::through(knots, exp2f(sum / total));
    const float adoption = ramp(line.change, 0.14F, 0.28F) *
                           ramp(line.change / (line.scatter + 0.01F), 1.5F, 3) *
                           ramp(line.weight, 0.7F, 1.5F);
    if (adoption == 0) return {};
    const float shift = line.shortfall();
    const float unit = expf(line.centre) + shift;
    return {{.exponent = 2 * line.slope * adoption,
             .black = darkest - (line.offset + shift) * range,
             .unit = unit * range,
             .knee = (line.offset / 2 + shift) / unit},
            adoption,
            darkest - line.offset * range,
            shift * adoption};
  }
};

}  // namespace pipeline
