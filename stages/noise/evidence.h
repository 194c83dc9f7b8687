#pragma once

// Tells noise from texture in the spectrum of a picture's quietest blocks. Deviations are in units of the
// picture's range. docs/noise.md has the reasoning, and the pictures that the limits were chosen on.

#include "stages/noise/ring_spectrum.h"

namespace pipeline {

// Which blocks to measure, by their deviation at low frequencies.
struct QuietBlocks {
  float lowest;
  float highest;
  float share;   // Of all blocks, those that are nearly as quiet as the quietest.
  float spread;  // Of the quietest fifth: about 1.2 where they hold noise alone.
  float busy;    // The busiest tenth lies above this.

  PIPELINE_HD static QuietBlocks of(const DeviationHistogram& blocks, float peak) {
    const float tenth = blocks.quantile(0.1F);
    const float third = blocks.quantile(0.3F);
    // Many blocks of one level are noise, even if a caption or a border is cleaner.
    const float crowd = greater(ramp(third / tenth, 1.22F, 1.12F) * tenth,
                                ramp(blocks.quantile(0.5F) / third, 1.18F, 1.1F) * third) /
                        1.4F;
    // A codec wipes some blocks smooth, so the quietest count as no quieter than one 8-bit level.
    const float quietest =
        greater(square_root(squared(blocks.quantile(0.005F)) + squared(peak / 220)), crowd);
    const float lowest = 0.4F * crowd;
    const float passed = blocks.share_below(lowest) * ramp(crowd, 0, 1e-6F);
    const auto among_the_rest = [&](float share)
                                    PIPELINE_INLINE { return blocks.quantile(blend(passed, 1, share)); };
    return {lowest, lesser(2.5F * quietest, among_the_rest(0.3F)),
            blocks.share_below(2.5F * quietest) - passed, among_the_rest(0.2F) / among_the_rest(0.03F),
            blocks.quantile(0.9F)};
  }

  PIPELINE_HD float weight(float deviation) const {
    return ramp(deviation, 1.1F * highest, 0.9F * highest) * ramp(lowest / deviation, 1.2F, 0.8F);
  }
};

// The spectra of the quiet blocks, and what they imply. A picture without colour has three equal planes.
struct NoiseEvidence {
  RingSpectrum planes[Opponent::kPlanes];
  QuietBlocks blocks;
  bool has_colour;
  float sharpness;  // In the luma of the busiest blocks, the deviation of ring 6 over that of ring 2.

  PIPELINE_HD float chroma_coarse() const { return (planes[1].coarse() + planes[2].coarse()) / 2; }
  PIPELINE_HD float chroma_fine() const { return (planes[1].fine() + planes[2].fine()) / 2; }
  PIPELINE_HD float chroma_share() const { return has_colour ? chroma_coarse() / planes[0].coarse() : 0.7F; }

  // White noise in the chroma comes from channels with noise of their own, which put just as much into the
  // luma. What more the luma has is texture.
  PIPELINE_HD void discount_texture() {
    const float is_independent = ramp(chroma_coarse() / chroma_fine(), 1.8F, 1.45F) *
                                 ramp(chroma_fine() / planes[0].fine(), 0.1F, 0.2F);
    PIPELINE_UNROLL
    for (int ring = 1; ring < kRings; ++ring) {
      float& luma = planes[0].variance[ring];
      const float chroma = (planes[1].variance[ring] + planes[2].variance[ring]) / 2;
      luma = blend(luma, lesser(luma, 1.1F * chroma), is_independent);
    }
  }

  // From 0 to 1. A picture that was scaled down is sharper than a camera's own pixels, and its faint texture
  // falls evenly with frequency, where a camera's noise has a shoulder.
  PIPELINE_HD float is_scaled_down() const {
    const RingSpectrum& luma = planes[0];
    const float shoulder = luma.variance[3] / square_root(luma.variance[1] * luma.variance[6]);
    return ramp(sharpness / shoulder, 0.065F, 0.1F) * ramp(luma.deviation(2, 2), 0.05F, 0.03F);
  }

  // From 0 to 1: whether the excess at low frequencies is noise. Texture has one too, so it takes one of
  // three signs.
  PIPELINE_HD float is_correlated() const {
    const RingSpectrum& luma = planes[0];
    const float is_widespread = ramp(blocks.share, 0.07F, 0.16F);
    const float is_faint = ramp(luma.coarse(), 0.022F, 0.014F);
    const float is_smoothed =
        greater(ramp(luma.fall(), 2.7F, 3.4F) * is_widespread, ramp(luma.fall(), 2.4F, 3) * is_faint);
    const float chroma_falls = ramp(chroma_coarse() / chroma_fine(), 1.2F, 1.6F);
    const float is_mottled =
        has_colour ? ramp(chroma_coarse(), 0.01F, 0.02F) * ramp(chroma_share(), 0.25F, 0.45F) : 0;
    const float is_even = ramp(blocks.spread, 1.36F, 1.26F) * ramp(luma.coarse(), 0.02F, 0.035F);
    // Noise that is white in the chroma is white in the luma too.
    const float has_white_chroma = has_colour ? (1 - chroma_falls) * ramp(chroma_share(), 0.1F, 0.2F) : 0;
    return greater(greater(is_smoothed, is_even) * (1 - has_white_chroma),
                   is_mottled * chroma_falls * is_widespread);
  }

  // Likewise for the white part. Where that is faint and in the luma alone, it may be the finest detail.
  PIPELINE_HD float is_white_noise() const {
    const float is_level = ramp(planes[0].fall(), 2.4F, 1.6F);
    if (!has_colour) return is_level;
    return greater(ramp(chroma_fine() / planes[0].fine(), 0.55F, 0.8F),
                   ramp(planes[0].fine(), 0.015F, 0.03F) * is_level);
  }

  // How much harder to filter correlated noise than it measures. A camera smooths flat areas most, so they
  // understate the rest; that shows as faint noise with little chroma. A high reading in a busy picture is
  // partly texture.
  PIPELINE_HD float allowance() const {
    const float wanted =
        0.095F / planes[0].deviation(2, 2) * powf(0.5F / greater(chroma_share(), 0.3F), 0.7F);
    const float least = blend(0.85F, 1.9F, ramp(blocks.share, 0.7F, 0.95F));
    // Equal chroma is plain noise in each channel. More comes from a colour matrix, which makes it uneven.
    const float most =
        blend(3.2F, 1.2F, ramp(chroma_share(), 0.65F, 0.95F)) + 0.4F * ramp(chroma_share(), 1, 1.25F);
    return blend(lesser(greater(wanted, least), most), 0.85F, is_scaled_down());
  }

  // All but the curve, in the picture's own units. `white` is the estimate for white noise, which stands
  // where the spectra agree with it and `may_be_white`, and wherever they are not `reliable`.
  PIPELINE_HD NoiseProfile profile(float range, float white, float may_be_white, float reliable) const {
    const float correlated = is_correlated();
    const float caution = blend(0.7F, 1, greater(correlated, is_white_noise()));
    RingSpectrum noise[Opponent::kPlanes];
    float mismatch = 0;
    PIPELINE_UNROLL
    for (int p = 0; p < Opponent::kPlanes; ++p) {
      noise[p] = planes[p].with_excess(correlated * ramp(planes[p].fall(), 1.15F, 1.5F));
      mismatch = greater(mismatch, greater(magnitude(logf(planes[p].fine() * range / white)),
                                           logf(noise[p].coarse() * range / white)));
    }
    const float colouring = (1 - ramp(mismatch, 0.25F, 0.14F) * may_be_white) * reliable;

    const float smeared = ramp(noise[0].fall(), 1.3F, 2.2F);
    const float factor = blend(1, allowance(), smeared);
    const float chroma_factor =
        has_colour ? powf(greater(factor, 1.0F), 1.5F) * blend(1, 1.3F, smeared) : factor;
    // What a camera leaves at high frequencies gathers along edges, so those get more than they measure.
    const float steepness = blend(0.9F, 0.5F, ramp(factor, 1, 2.5F));
    NoiseProfile result{.wiener_factor = blend(1, 1.25F, ramp(factor, 0.85F, 1.5F) * smeared * colouring),
                        .colouring = colouring};
    PIPELINE_UNROLL
    for (int p = 0; p < Opponent::kPlanes; ++p) {
      const float anchor = noise[p].variance[2];
      const float level = square_root(anchor) * (p == 0 ? factor : chroma_factor) * caution * range;
      PIPELINE_UNROLL
      for (int ring = 0; ring < kRings; ++ring)
        result.by_ring[p][ring] =
            blend(white, level * power(noise[p].variance[ring] / anchor, steepness / 2), colouring);
    }

    const float variance =
        (noise[0].pixel_variance() + noise[1].pixel_variance() + noise[2].pixel_variance()) / 3;
    const float as_white = square_root(variance) * range * lesser(factor, 2.6F) * caution;
    // A level this near the white estimate gains nothing, and would only move users' goldens.
    result.as_white =
        blend(white, as_white, colouring * ramp(magnitude(logf(as_white / white)), 0.14F, 0.25F));
    describe(result, correlated, range, white);
    return result;
  }

  // Sets the values that are reported.
  PIPELINE_HD void describe(NoiseProfile& result, float correlated, float range, float white) const {
    // Blocks are chosen for being low in rings 1 to 4. This is the mean of the lowest 30% of a chi-square
    // distribution with as many terms, over its whole mean.
    const float kept = has_colour ? 0.79F : 0.65F;
    float variances[Opponent::kPlanes];
    float covariance = 0;
    PIPELINE_UNROLL
    for (int p = 0; p < Opponent::kPlanes; ++p) {
      RingSpectrum spectrum = planes[p];
      PIPELINE_UNROLL
      for (int ring = 1; ring <= 4; ++ring) spectrum.variance[ring] *= 1 / kept;
      spectrum = spectrum.with_excess(correlated);
      variances[p] = spectrum.pixel_variance();
      covariance += spectrum.covariance();
    }
    const float total = variances[0] + variances[1] + variances[2];
    result.noise = blend(white, square_root(total / 3) * range, result.colouring);
    result.luma = blend(white, square_root(variances[0]) * range, result.colouring);
    result.chroma = blend(white, square_root((variances[1] + variances[2]) / 2) * range, result.colouring);
    result.correlation = result.colouring * covariance / total;
  }
};

}  // namespace pipeline
