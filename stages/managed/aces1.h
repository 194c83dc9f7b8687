#pragma once

// The parts of ACES 1 that mix the channels, as the Academy's reference transforms define them.

#include "stages/managed/color_math.h"

namespace pipeline::aces1 {

template <typename V>
PIPELINE_HD V saturation(const Rgb<V>& c) {
  const V tiny = splat<V>(1e-10F);
  return (greater(c.most(), tiny) - greater(c.least(), tiny)) *
         inverse_of(greater(c.most(), splat<V>(0.01F)));
}

// Lifts dark, saturated colours.
template <typename V>
PIPELINE_HD Rgb<V> glow(const Rgb<V>& c) {
  constexpr float kGain = 0.05F;
  constexpr float kMiddle = 0.08F;
  const V chroma = root_of(greater(c.b * (c.b - c.g) + c.g * (c.g - c.r) + c.r * (c.r - c.b), V{}));
  const V brightness = (c.r + c.g + c.b + 1.75F * chroma) * (1.0F / 3);
  const V x = (saturation(c) - 0.4F) * 5.0F;
  const V t = greater(1.0F - 0.5F * magnitude(x), V{});
  const V sigmoid = 0.5F + 0.5F * with_sign_of(1.0F - t * t, x);
  const V fade = clamped(kMiddle * inverse_of(greater(brightness, splat<V>(1e-10F))) - 0.5F, 0.0F, 1.0F);
  return c.times(1.0F + kGain * sigmoid * fade);
}

// Darkens saturated reds, within a cubic B-spline that is 135 degrees wide.
template <typename V>
PIPELINE_HD Rgb<V> modify_red(const Rgb<V>& c) {
  const V knots = magnitude(angle_of(1.7320508F * (c.g - c.b), 2.0F * c.r - c.g - c.b)) * (4 / (0.75F * kPi));
  const V outer = greater(2.0F - knots, V{});
  const V inner = greater(1.0F - knots, V{});
  const V weight = 0.25F * outer * outer * outer - inner * inner * inner;
  return {c.r + weight * saturation(c) * (0.03F - c.r) * 0.18F, c.g, c.b};
}

// Raises luminance to a power. `k` has its three weights, its floor, and the power less 1.
template <typename V>
PIPELINE_HD Rgb<V> adapt_to_surround(const Rgb<V>& c, const float* k, bool mirrors) {
  const V luminance = greater(mirrors ? magnitude(c.dot(k)) : c.dot(k), splat<V>(k[3]));
  return c.times(power_of_two(k[4] * log2_of(luminance)));
}

// Draws colours outside the gamut in. `k` has three thresholds, three scales and the power.
template <typename V>
PIPELINE_HD Rgb<V> compress_gamut(const Rgb<V>& c, const float* k) {
  const V grey = c.most();
  const auto compress = [&](V value, float threshold, float scale) PIPELINE_INLINE {
    const V excess = (grey - value) * inverse_of(magnitude(grey)) - threshold;
    const V shrink = raised(1.0F + raised(excess * inverse_of(scale), k[6]), inverse_of(k[6]));
    const V compressed = grey - (threshold + excess * inverse_of(shrink)) * magnitude(grey);
    return grey == 0.0F ? V{} : (excess > 0.0F ? compressed : value);
  };
  return {compress(c.r, k[0], k[3]), compress(c.g, k[1], k[4]), compress(c.b, k[2], k[5])};
}

}  // namespace pipeline::aces1
