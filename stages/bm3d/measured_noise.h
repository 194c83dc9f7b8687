#pragma once

// A NoiseProfile in the terms of BM3D's two transforms.

#include "stages/noise/profile.h"
#include "stages/shared/block_transforms.h"

namespace pipeline {

struct Bm3dNoise {
  static constexpr int kEntries = Opponent::kPlanes * kBlockPixels;

  NoiseCurve curve;
  bool is_white;                    // Then `sigma` says it all.
  float sigma;                      // Of the first plane.
  float scales[Opponent::kPlanes];  // From units of `sigma` to those of each plane's own noise.
  float whitening[2][kEntries];     // By phase, plane and coefficient: the inverse of its deviation.

  // Channels beyond RGB take the first plane's noise.
  PIPELINE_HD const float* whitening_of(bool is_wiener, int plane) const {
    return whitening[is_wiener ? 1 : 0] + (plane < Opponent::kPlanes ? plane * kBlockPixels : 0);
  }

  // Entries are independent, and the first sets the other members too.
  PIPELINE_HD void fill(const NoiseProfile& profile, int entry) {
    const int plane = entry / kBlockPixels;
    const int coefficient = entry % kBlockPixels;
    const bool is_coloured = profile.colouring > 0;
    const float luma = is_coloured ? unit_of(profile, 0) : profile.as_white;
    if (entry == 0) {
      curve = profile.curve;
      is_white = !is_coloured;
      sigma = luma;
    }
    // Bounded, so that neither the samples nor the removed parts can overflow.
    const float unit = is_coloured ? greater(unit_of(profile, plane), luma / 64) : luma;
    if (coefficient == 0) scales[plane] = is_coloured ? luma / unit : 1;
    if (!is_coloured) return;

    float across[kBlockSide];
    float down[kBlockSide];
    cosines_in_wavelet(coefficient % kBlockSide, across);
    cosines_in_wavelet(coefficient / kBlockSide, down);
    float variance = 0;
    PIPELINE_UNROLL
    for (int i = 0; i < kBlockPixels; ++i) {
      const float deviation = profile.by_ring[plane][ring_of(i)];
      variance += down[i / kBlockSide] * across[i % kBlockSide] * deviation * deviation;
    }
    whitening[0][entry] = lesser(unit / square_root(variance), 64.0F);
    whitening[1][entry] =
        lesser(unit / (profile.by_ring[plane][ring_of(coefficient)] * profile.wiener_factor), 64.0F);
  }

 private:
  PIPELINE_HD static float unit_of(const NoiseProfile& profile, int plane) {
    float variance = 0;
    PIPELINE_UNROLL
    for (int i = 0; i < kBlockPixels; ++i)
      variance += profile.by_ring[plane][ring_of(i)] * profile.by_ring[plane][ring_of(i)];
    return greater(square_root(variance / kBlockPixels), 1e-30F);
  }

  // The share of a wavelet's energy at each frequency.
  PIPELINE_HD static void cosines_in_wavelet(int wavelet, float (&shares)[kBlockSide]) {
    PIPELINE_UNROLL
    for (int frequency = 0; frequency < kBlockSide; ++frequency) {
      float line[kBlockSide] = {};
      line[frequency] = 1;
      CosineTransform::inverse<1>(line);
      WaveletTransform::forward<1>(line);
      shares[frequency] = line[wavelet] * line[wavelet];
    }
  }
};

}  // namespace pipeline
