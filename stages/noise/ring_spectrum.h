#pragma once

#include "stages/noise/histogram.h"
#include "stages/noise/profile.h"

namespace pipeline {

// One plane's variance in each ring.
struct RingSpectrum {
  float variance[kRings];

  // Of a ring's coefficients, those that are measured. The mean and the two slopes belong to the picture.
  PIPELINE_HD static constexpr float measured_in(int ring) {
    constexpr float kCounts[kRings] = {0, 1, 4, 5, 9, 8, 11, 11, 12};
    return kCounts[ring];
  }

  // Leaves the squares of the coefficients, less what even shading puts into them.
  PIPELINE_HD static void to_energies(float (&block)[kBlockPixels]) {
    transform_block<CosineTransform>(block);
    constexpr float kOfSlope[3] = {0.1045F, 0.0312F, 0.0079F};
    PIPELINE_UNROLL
    for (int n = 0; n < 3; ++n) {
      const int frequency = 2 * n + 3;
      const int row = frequency * kBlockSide;
      block[frequency] -= kOfSlope[n] * block[1];
      block[row] -= kOfSlope[n] * block[kBlockSide];
    }
    block[0] = block[1] = block[kBlockSide] = 0;
    PIPELINE_UNROLL
    for (float& value : block) value *= value;
  }

  template <int kCoefficient = 0>
  PIPELINE_HD static void add_to_rings(const float (&energies)[kBlockPixels], RingSpectrum& spectrum) {
    constexpr int kRing = ring_of(kCoefficient);
    if constexpr (kRing > 0) {
      constexpr float kShare = 1 / measured_in(kRing);
      spectrum.variance[kRing] += energies[kCoefficient] * kShare;
    }
    if constexpr (kCoefficient + 1 < kBlockPixels) add_to_rings<kCoefficient + 1>(energies, spectrum);
  }

  // Overwrites the block.
  PIPELINE_HD static RingSpectrum of(float (&block)[kBlockPixels]) {
    to_energies(block);
    RingSpectrum spectrum{};
    add_to_rings(block, spectrum);
    return spectrum;
  }

  PIPELINE_HD float deviation(int first_ring, int last_ring) const {
    float sum = 0;
    float count = 0;
    PIPELINE_UNROLL
    for (int ring = first_ring; ring <= last_ring; ++ring) {
      sum += variance[ring] * measured_in(ring);
      count += measured_in(ring);
    }
    return square_root(sum / count);
  }
  PIPELINE_HD float coarse() const { return deviation(2, 3); }
  PIPELINE_HD float fine() const { return deviation(7, 8); }
  // 1 for white noise; about 2.5 after demosaicing, and above 4 once a camera has smoothed it.
  PIPELINE_HD float fall() const { return coarse() / fine(); }

  // The white part, and `share` of what the lower frequencies have beyond it.
  PIPELINE_HD RingSpectrum with_excess(float share) const {
    RingSpectrum result = *this;
    result.variance[1] = clamped(variance[1], variance[2], 2.5F * variance[2]);
    result.variance[0] = result.variance[1] * (result.variance[1] / variance[2]);
    const float white = squared(lesser(fine(), deviation(5, 8)));
    for (float& each : result.variance) each = white + share * greater(each - white, 0.0F);
    return result;
  }

  PIPELINE_HD float pixel_variance() const {
    float sum = variance[0] + 2 * variance[1];
    PIPELINE_UNROLL
    for (int ring = 1; ring < kRings; ++ring) sum += variance[ring] * measured_in(ring);
    return sum / 64;
  }

  // Between pixels side by side. It is 0 for white noise.
  PIPELINE_HD float covariance() const {
    // A cosine of frequency u has squared differences that add up to 4 sin^2(u pi / 16). These are the sums
    // of that over each ring.
    constexpr float kDifferences[kRings] = {0,        0.3045F,  1.3238F,  3.2073F, 9.7931F,
                                            12.2688F, 21.7460F, 25.1097F, 38.2468F};
    RingSpectrum excess{};
    float sum = 0;
    PIPELINE_UNROLL
    for (int ring = 0; ring < kRings; ++ring) {
      excess.variance[ring] = variance[ring] - variance[kRings - 1];
      sum += kDifferences[ring] * excess.variance[ring];
    }
    return excess.pixel_variance() - sum / (2 * kBlockSide * (kBlockSide - 1));
  }
};

}  // namespace pipeline
