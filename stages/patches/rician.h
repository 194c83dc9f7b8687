#pragma once

// The maximum-likelihood amplitude of Rician samples.

#include "stages/cpu/lane_tests.h"

namespace pipeline {

// R / (1 - R) for R = I1(x) / I0(x), to 1e-6. From it both R and 1 - R follow without cancellation, and
// nothing overflows where I0 would. The polynomials are a minimax fit of the odds over x.
template <typename V>
PIPELINE_HD V bessel_odds(V x) {
  constexpr float kAbove[] = {1.47500467e-4F, -2.04918425e-5F, 3.21280847e-3F, 9.90776711e-3F,
                              4.27906806e-2F, 0.127892589F,    0.274523321F,   0.499999647F};
  constexpr float kBelow[] = {7.37502285e-5F, 4.50721054e-5F, 1.65316094e-3F, 6.27530796e-3F,
                              2.49829435e-2F, 0.106630921F,   4.90072603e-2F, 1};
  const V limited = lesser(x, splat<V>(1e4F));
  V above{};
  V below{};
  PIPELINE_UNROLL
  for (int i = 0; i < 8; ++i) {
    above = above * limited + kAbove[i];
    below = below * limited + kBelow[i];
  }
  return lesser(x, splat<V>(1e30F)) * (above / below);
}

template <typename V>
struct RicianFit {
  V amplitude;
  V noise;
};

// Solves A = mean(m R(A m / s^2)). With a negative `noise`, s is estimated too: s^2 = (mean(m^2) - A^2) / 2.
// sample(n) is a magnitude, or negative in a lane that has none.
template <typename V, typename Sample>
PIPELINE_HD RicianFit<V> fit_rician(int samples, const Sample& sample, float noise) {
  constexpr int kHalvings = 26;
  const V one = splat<V>(1.0F);
  V count{};
  V mean{};
  for (int n = 0; n < samples; ++n) {
    count += sample(n) < 0 ? V{} : one;
    mean += greater(sample(n), V{});
  }
  const V share = 1.0F / count;
  mean *= share;
  // From here on the mean is the unit, so that no power of a sample overflows.
  const V unit = 1.0F / greater(mean, splat<V>(1e-30F));
  V variance{};
  V fourth{};
  for (int n = 0; n < samples; ++n) {
    const V m = greater(sample(n), V{}) * unit;
    variance += sample(n) < 0 ? V{} : share * (m - 1.0F) * (m - 1.0F);
    fourth += share * (m * m) * (m * m);
  }
  const V second = 1.0F + variance;
  const V given = (noise * unit) * (noise * unit);
  const auto noise_squared = [&](V gap) PIPELINE_INLINE {
    return noise < 0 ? 0.5F * (variance + gap * (2.0F - gap)) : given;
  };

  // The unknown is the gap 1 - A, which a float resolves best where the signal is strong. It is then about
  // half the noise's variance.
  V low{};
  V width = lesser(64.0F * (noise < 0 ? variance : given), one);
  PIPELINE_NO_UNROLL
  for (int step = 0; step < kHalvings; ++step) {
    width *= 0.5F;
    const V gap = low + width;
    const V factor = (1.0F - gap) / greater(noise_squared(gap), splat<V>(1e-30F));
    V kept{};
    V lost{};
    PIPELINE_NO_UNROLL
    for (int n = 0; n < samples; ++n) {
      const V m = greater(sample(n), V{}) * unit;
      const V odds = bessel_odds(factor * m);
      const V part = m / (1.0F + odds);
      lost += part;
      kept += part * odds;
    }
    const V excess = gap < 0.5F ? share * lost - gap : (1.0F - gap) - share * kept;
    low = excess > 0 ? gap : low;
  }
  // Otherwise the likelihood is greatest at 0.
  const V signal = noise < 0 ? 2.0F * second * second - fourth : second - 2.0F * given;
  const V gap = signal > 0 ? low : one;
  return {mean * (1.0F - gap), noise < 0 ? mean * square_root(noise_squared(gap)) : splat<V>(noise)};
}

}  // namespace pipeline
