#pragma once

// What `noise: auto` finds in a picture, for the stages that use it.

#include "stages/core/lowering.h"
#include "stages/noise/curve.h"
#include "stages/shared/block_transforms.h"

namespace pipeline {

// The frequencies of an 8x8 block's cosine transform, by their distance from zero.
inline constexpr int kRings = 9;

PIPELINE_HD constexpr int ring_of(int coefficient) {
  const int row = coefficient / kBlockSide;
  const int column = coefficient % kBlockSide;
  const int squared = row * row + column * column;
  int ring = 0;
  for (int n = 0; n + 1 < kRings; ++n) ring += squared > n * (n + 1) ? 1 : 0;
  return ring;
}

// Luma and two chromas. The space is orthonormal, so white noise is the same in each as in a channel.
struct Opponent {
  static constexpr int kPlanes = 3;
  static constexpr float kRootThird = 0.577350269F;
  static constexpr float kRootSixth = 0.408248290F;

  PIPELINE_HD static Pixel from_rgb(const Pixel& rgb) {
    return {{(rgb[0] + rgb[1] + rgb[2]) * kRootThird, (rgb[0] - rgb[2]) * kRootHalf,
             (rgb[0] - 2 * rgb[1] + rgb[2]) * kRootSixth, rgb[3]}};
  }
  PIPELINE_HD static Pixel to_rgb(const Pixel& planes) {
    const float grey = planes[0] * kRootThird;
    const float warm = planes[1] * kRootHalf;
    const float purple = planes[2] * kRootSixth;
    return {{grey + warm + purple, grey - 2 * purple, grey - warm + purple, planes[3]}};
  }
};

// The floats of a one-row image. Deviations are those of a picture that `curve` has stabilised.
struct NoiseProfile {
  // As measured, in the order of the reported values.
  float noise = 0;
  float luma = 0;
  float chroma = 0;
  float correlation = 0;
  float brightness = 0;
  float exponent = 0;
  float black = 0;

  // What to filter with: the deviation of white noise that needs as much smoothing, or one for each ring.
  float as_white = 0;
  float by_ring[Opponent::kPlanes][kRings] = {};
  float wiener_factor = 1;  // On `by_ring`.
  float colouring = 0;      // Exactly 0 where every ring has `as_white`.
  NoiseCurve curve;
};

// For pictures. The result stays on the device that measured it.
Lowering::Held measure_noise_profile(Lowering& lowering);

inline const NoiseProfile* profile_in(const Source& source) { return source.view.row<const NoiseProfile>(0); }

}  // namespace pipeline
