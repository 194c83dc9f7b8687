#pragma once

// The transforms of one 8x8 block. Each coefficient has the noise of a pixel.

#include "stages/core/lanes.h"

namespace pipeline {

inline constexpr int kBlockSide = 8;
inline constexpr int kBlockPixels = kBlockSide * kBlockSide;
inline constexpr float kRootHalf = 0.707106781F;
inline constexpr float kRootEighth = 0.353553391F;

// The orthonormal DCT-II of v[0], v[kPitch] and so on.
struct CosineTransform {
  // cos(n pi / 16) / 2
  static constexpr float k1 = 0.490392640F;
  static constexpr float k2 = 0.461939766F;
  static constexpr float k3 = 0.415734806F;
  static constexpr float k5 = 0.277785117F;
  static constexpr float k6 = 0.191341716F;
  static constexpr float k7 = 0.097545161F;

  // These two parts of it are their own inverses, but for a factor.
  template <typename V>
  PIPELINE_HD static void mix_odd(const V (&in)[4], V (&out)[4]) {
    out[0] = k1 * in[0] + k3 * in[1] + k5 * in[2] + k7 * in[3];
    out[1] = k3 * in[0] - k7 * in[1] - k1 * in[2] - k5 * in[3];
    out[2] = k5 * in[0] - k1 * in[1] + k7 * in[2] + k3 * in[3];
    out[3] = k7 * in[0] - k5 * in[1] + k3 * in[2] - k1 * in[3];
  }
  template <typename V>
  PIPELINE_HD static void mix_even(const V (&in)[4], V (&out)[4]) {
    const V first = kRootEighth * in[0];
    out[0] = first + kRootEighth * in[2];
    out[2] = first - kRootEighth * in[2];
    out[1] = k2 * in[1] + k6 * in[3];
    out[3] = k6 * in[1] - k2 * in[3];
  }

  template <int kPitch, typename V>
  PIPELINE_HD static void forward(V* v) {
    V sums[4];
    V differences[4];
    PIPELINE_UNROLL
    for (int i = 0; i < 4; ++i) {
      sums[i] = v[i * kPitch] + v[(7 - i) * kPitch];
      differences[i] = v[i * kPitch] - v[(7 - i) * kPitch];
    }
    const V folded[4] = {sums[0] + sums[3], sums[0] - sums[3], sums[1] + sums[2], sums[1] - sums[2]};
    V even[4];
    V odd[4];
    mix_even(folded, even);
    mix_odd(differences, odd);
    PIPELINE_UNROLL
    for (int i = 0; i < 8; ++i) v[i * kPitch] = i % 2 == 0 ? even[i / 2] : odd[i / 2];
  }

  template <int kPitch, typename V>
  PIPELINE_HD static void inverse(V* v) {
    V even[4];
    V odd[4];
    PIPELINE_UNROLL
    for (int i = 0; i < 8; ++i) (i % 2 == 0 ? even : odd)[i / 2] = v[i * kPitch];
    V folded[4];
    V differences[4];
    mix_even(even, folded);
    mix_odd(odd, differences);
    const V sums[4] = {folded[0] + folded[1], folded[2] + folded[3], folded[2] - folded[3],
                       folded[0] - folded[1]};
    PIPELINE_UNROLL
    for (int i = 0; i < 4; ++i) {
      v[i * kPitch] = sums[i] + differences[i];
      v[(7 - i) * kPitch] = sums[i] - differences[i];
    }
  }
};

// Three periodic levels of the bior1.5 wavelet. On eight samples all its lifting cancels but one step, and
// the rest is Haar.
struct WaveletTransform {
  static constexpr float kLift = 22.0F / 128;
  // The lengths of the rows that the lifting changes: sqrt(8 + 32 kLift^2) and sqrt(4 + 8 kLift^2).
  static constexpr float kCoarse = 2.990871528F;
  static constexpr float kMiddle = 2.058234225F;

  template <typename V>
  PIPELINE_HD static void lift(V (&sums)[4], const V (&differences)[4], float by) {
    const V first = differences[1] - differences[3];
    const V second = differences[2] - differences[0];
    sums[0] += by * first;
    sums[1] += by * second;
    sums[2] -= by * first;
    sums[3] -= by * second;
  }

  template <int kPitch, typename V>
  PIPELINE_HD static void forward(V* v) {
    V sums[4];
    V differences[4];
    PIPELINE_UNROLL
    for (int i = 0; i < 4; ++i) {
      sums[i] = v[2 * i * kPitch] + v[(2 * i + 1) * kPitch];
      differences[i] = v[2 * i * kPitch] - v[(2 * i + 1) * kPitch];
    }
    lift(sums, differences, kLift);
    const V left = sums[0] + sums[1];
    const V right = sums[2] + sums[3];
    const V coarse[4] = {(left + right) * kRootEighth, (left - right) * (1 / kCoarse),
                         (sums[0] - sums[1]) * (1 / kMiddle), (sums[2] - sums[3]) * (1 / kMiddle)};
    PIPELINE_UNROLL
    for (int i = 0; i < 8; ++i) v[i * kPitch] = i < 4 ? coarse[i % 4] : differences[i % 4] * kRootHalf;
  }

  template <int kPitch, typename V>
  PIPELINE_HD static void inverse(V* v) {
    V coarse[4];
    V differences[4];
    PIPELINE_UNROLL
    for (int i = 0; i < 4; ++i) {
      coarse[i] = v[i * kPitch];
      differences[i] = v[(4 + i) * kPitch] * kRootHalf;
    }
    const V left = coarse[0] * kRootEighth + coarse[1] * (kCoarse / 8);
    const V right = coarse[0] * kRootEighth - coarse[1] * (kCoarse / 8);
    V sums[4] = {left + coarse[2] * (kMiddle / 4), left - coarse[2] * (kMiddle / 4),
                 right + coarse[3] * (kMiddle / 4), right - coarse[3] * (kMiddle / 4)};
    lift(sums, differences, -kLift);
    PIPELINE_UNROLL
    for (int i = 0; i < 4; ++i) {
      v[2 * i * kPitch] = sums[i] + differences[i];
      v[(2 * i + 1) * kPitch] = sums[i] - differences[i];
    }
  }
};

template <typename Transform, typename V>
PIPELINE_HD void transform_block(V (&block)[kBlockPixels]) {
  PIPELINE_UNROLL
  for (int row = 0; row < kBlockSide; ++row) Transform::template forward<1>(&block[row * kBlockSide]);
  PIPELINE_UNROLL
  for (int column = 0; column < kBlockSide; ++column) Transform::template forward<kBlockSide>(&block[column]);
}

template <typename Transform, typename V>
PIPELINE_HD void restore_block(V (&block)[kBlockPixels]) {
  PIPELINE_UNROLL
  for (int column = 0; column < kBlockSide; ++column) Transform::template inverse<kBlockSide>(&block[column]);
  PIPELINE_UNROLL
  for (int row = 0; row < kBlockSide; ++row) Transform::template inverse<1>(&block[row * kBlockSide]);
}

}  // namespace pipeline
