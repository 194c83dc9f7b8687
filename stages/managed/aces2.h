#pragma once

// The output transform of ACES 2. It has creases along the edges of the display's gamut, where sRGB's curve
// is steepest, so a 3-D table of it is off by several levels. It works on lightness J, colourfulness M and
// hue.

#include "stages/managed/color_math.h"

namespace pipeline::aces2 {

inline constexpr float kAdaptation = 0.7937005F;  // The model's F_L, at 100 nits.
inline constexpr float kHalfResponse = 27.13F;
inline constexpr float kWhiteResponse = 0.03236803F;
inline constexpr float kLightnessPower = 1.137056F;
inline constexpr float kOpponentScale = 15480;
inline constexpr float kToneContrast = 1.15F;
inline constexpr float kToneFlare = 0.04F;

// The table of hues has three quads for each bin. They hold the cusp's J, its M, the upper hull's exponent
// and the reach's M: at the bin's start, their slopes, and how much those change at a bend. The reach has no
// bend, and its place holds the bend's position.
inline constexpr int kHueBins = 720;

// For one display.
struct Constants {
  float to_cones[9] = {};
  float from_cones[9] = {};
  float tone_middle = 0;
  float tone_top = 0;
  float peak = 0;  // J of the display's white.
  float inverse_peak = 0;
  float inverse_peak_signal = 0;
  float chroma_scale = 0;
  float expansion = 0;
  float expansion_floor = 0;
  float compression = 0;
  float grey = 0;  // J of 18%.
  float focus_distance = 0;
  float lower_exponent = 0;
};

template <typename V>
PIPELINE_HD V response_to(V light) {
  const V bent = raised(magnitude(light), 0.42F);
  return with_sign_of(bent * inverse_of(kHalfResponse + bent), light);
}

template <typename V>
PIPELINE_HD V light_for(V response) {
  const V size = lesser(magnitude(response), splat<V>(0.99F));
  return with_sign_of(raised(kHalfResponse * size * inverse_of(1.0F - size), 1 / 0.42F), response);
}

// The achromatic signal is 1 for white, and J is a power of it.
template <typename V>
PIPELINE_HD V signal_of(V luminance) {
  return response_to(kAdaptation * luminance) * (1 / kWhiteResponse);
}

template <typename V>
PIPELINE_HD V lightness_of(V signal) {
  return 100.0F * raised(signal, kLightnessPower);
}

template <typename V>
PIPELINE_HD V tone_mapped(const Constants& k, V signal) {
  const V light = light_for(signal * kWhiteResponse);
  const V curved = k.tone_top * raised(light * inverse_of(light + k.tone_middle), kToneContrast);
  return signal_of(curved * curved * inverse_of(curved + kToneFlare));
}

template <typename V>
PIPELINE_HD V toe(V x, V limit, V strength_squared, V softness) {
  softness = greater(softness, splat<V>(0.001F));
  const V strength = root_of(strength_squared + softness * softness);
  const V scaled = x * (limit + strength) * inverse_of(limit + softness);
  const V lowered = scaled - strength;
  const V bent = 0.5F * (lowered + root_of(lowered * lowered + 4.0F * softness * scaled));
  return x > limit ? x : bent;
}

template <typename V>
struct HueLimits {
  V cusp_j;
  V cusp_m;
  V upper_exponent;
  V reach;
};

template <typename V>
PIPELINE_HD HueLimits<V> limits_at(const float* table, V angle) {
  const V turns = angle * (1 / (2 * kPi));
  const V at = clamped((turns < 0.0F ? turns + 1.0F : turns) * float{kHueBins}, 0.0F, kHueBins - 0.001F);
  const IntOf<V> bin = convert<IntOf<V>>(at);
  const Quad<V> start = gather_quad<V>(table, bin * 3);
  const Quad<V> slope = gather_quad<V>(table, bin * 3 + 1);
  const Quad<V> bend = gather_quad<V>(table, bin * 3 + 2);
  const V inside = at - convert<V>(bin);
  const V beyond = greater(inside - bend.v[3], V{});
  const auto value = [&](int i)
                         PIPELINE_INLINE { return start.v[i] + slope.v[i] * inside + bend.v[i] * beyond; };
  return {value(0), value(1), value(2), start.v[3] + slope.v[3] * inside};
}

// `m` has already followed the tone curve, whose result is `signal` and `j`.
template <typename V>
PIPELINE_HD V compress_chroma(const Constants& k, V signal, V j, V m, V cosine, V sine, V reach) {
  const V cosine2 = 2.0F * cosine * cosine - 1.0F;
  const V sine2 = 2.0F * cosine * sine;
  const V unit = k.chroma_scale * (77.12896F + 11.34072F * cosine + 16.46899F * cosine2 +
                                   7.8838F * cosine * (2.0F * cosine2 - 1.0F) + 14.66441F * sine -
                                   6.37224F * sine2 + 9.19364F * sine * (2.0F * cosine2 + 1.0F));
  const V per_unit = inverse_of(unit);
  const V height = j * k.inverse_peak;
  const V depth = greater(1.0F - height, V{});
  const V limit = signal * k.inverse_peak_signal * reach * per_unit;
  const V expanded =
      limit - toe(limit - m * per_unit, limit - 0.001F, depth * depth * k.expansion * k.expansion,
                  root_of(height * height + k.expansion_floor));
  return toe(expanded, limit, height * height * k.compression * k.compression, depth) * unit;
}

// Moves (j, m) towards the grey axis, along a line whose slope depends on where it meets that axis.
template <typename V>
PIPELINE_HD void compress_gamut(const Constants& k, const HueLimits<V>& hue, V& j, V& m) {
  const V focus =
      hue.cusp_j + (k.grey - hue.cusp_j) * lesser(1.3F - hue.cusp_j * k.inverse_peak, splat<V>(1.0F));
  const V per_focus = inverse_of(focus);
  const V headroom = 0.7F * (k.peak - hue.cusp_j) * inverse_of(greater(k.peak - j, splat<V>(1e-4F)));
  const V decades = 0.30103F * log2_of(greater(headroom, splat<V>(1.0F)));
  const V flatness = inverse_of(k.peak * k.focus_distance * (1.0F + decades * decades));
  const auto foot_of = [&](V at_j, V at_m) PIPELINE_INLINE {
    const V lean = at_m * flatness;
    const V a = lean * per_focus;
    const V b = at_j < focus ? 1.0F - lean : 1.0F + lean + k.peak * a;
    const V c = at_j < focus ? at_j : at_j + k.peak * lean;
    return 2.0F * c * inverse_of(b + root_of(b * b + (at_j < focus ? 4.0F * a : -4.0F * a) * c));
  };
  const V foot = foot_of(j, m);
  const V cusp_foot = foot_of(hue.cusp_j, hue.cusp_m);
  const V slope = (foot < focus ? foot : k.peak - foot) * (foot - focus) * per_focus * flatness;

  const V lower = hue.cusp_m * cusp_foot * raised(foot * inverse_of(cusp_foot), k.lower_exponent) *
                  inverse_of(hue.cusp_j - slope * hue.cusp_m);
  const V upper = hue.cusp_m * (k.peak - cusp_foot) *
                  raised((k.peak - foot) * inverse_of(k.peak - cusp_foot), hue.upper_exponent) *
                  inverse_of(slope * hue.cusp_m + k.peak - hue.cusp_j);
  const V rounding = 0.12F * hue.cusp_m;
  const V nearness = greater(1.0F - magnitude(lower - upper) * inverse_of(rounding), V{});
  const V edge = lesser(lower, upper) - nearness * nearness * nearness * rounding * (1.0F / 6);
  const V reach = hue.reach * k.peak * raised(foot * k.inverse_peak, 1 / kLightnessPower) *
                  inverse_of(k.peak - slope * hue.reach);

  // Reinhard's curve, which takes the reach to the edge.
  const V share = greater(edge * inverse_of(reach), splat<V>(0.75F));
  const V threshold = share * edge;
  const V excess = m - threshold;
  const V room = (edge - threshold) * (reach - threshold);
  const V squeezed = threshold + excess * room * inverse_of(room + excess * (reach - edge));
  const V new_m = share < 1.0F ? (excess > 0.0F ? squeezed : m) : m;
  const auto has_room = lesser(lesser(m, k.peak - j), edge) > 0.0F;
  j = has_room ? foot + new_m * slope : j;
  m = has_room ? new_m : V{};
}

// From ACES2065-1 to linear light in the display's primaries, with 1 for 100 nits.
template <typename V>
PIPELINE_HD Rgb<V> render(const Constants& k, const float* hue_table, const Rgb<V>& scene) {
  const Rgb<V> cones = scene.mixed(k.to_cones).each([](V x) PIPELINE_INLINE { return response_to(x); });
  const V signal = (2.0F * cones.r + cones.g + 0.05F * cones.b) * (1 / (3.05F * kWhiteResponse));
  const V a = ((cones.r - cones.g) + (cones.b - cones.g) * (1.0F / 11)) * kOpponentScale;
  const V b = (cones.r + cones.g - 2.0F * cones.b) * (kOpponentScale / 9);
  const V colorfulness = root_of(a * a + b * b);
  const V per_colorfulness = inverse_of(greater(colorfulness, splat<V>(1e-20F)));
  const V cosine = a * per_colorfulness;
  const V sine = b * per_colorfulness;
  const HueLimits<V> hue = limits_at(hue_table, angle_of(b, a));

  const V shown = tone_mapped(k, greater(signal, V{}));
  V j = lightness_of(shown);
  V m = compress_chroma(k, shown, j, colorfulness * shown * inverse_of(signal), cosine, sine, hue.reach);
  m = shown > 0.0F ? m : V{};
  compress_gamut(k, hue, j, m);

  const V grey = kWhiteResponse * raised(0.01F * j, 1 / kLightnessPower);
  constexpr float kStep = 1 / (1403 * kOpponentScale);
  const V new_a = m * cosine * kStep;
  const V new_b = m * sine * kStep;
  const Rgb<V> responses{grey + 451.0F * new_a + 288.0F * new_b, grey - 891.0F * new_a - 261.0F * new_b,
                         grey - 220.0F * new_a - 6300.0F * new_b};
  return responses.each([](V x) PIPELINE_INLINE { return light_for(x); }).mixed(k.from_cones);
}

}  // namespace pipeline::aces2
