#pragma once

#include "cuda/codecs/jpeg/layout.h"

// The 8x8 cosine transform in whole numbers, with the results of libjpeg's accurate one. That is Loeffler,
// Ligtenberg and Moschytz's factorisation with factors of 13 bits. A device multiplies as fast as it adds, so
// here the factors are multiplied out, which is why weights for the same cosine differ in the last digit.
namespace pipeline::device_jpeg {

inline constexpr int kWeightBits = 13;
inline constexpr int kSpareBits = 2;  // That are kept between the two passes.

// These two matrices are symmetric, so they serve both directions. One is for the frequencies 2 and 6.
PIPELINE_HD std::array<int, 2> turn_even(int a, int b) {
  return {10703 * a + 4433 * b, 4433 * a - 10704 * b};
}

PIPELINE_HD std::array<int, 4> turn_odd(int a, int b, int c, int d) {
  return {11363 * a + 9633 * b + 6437 * c + 2260 * d, 9633 * a - 2259 * b - 11362 * c - 6436 * d,
          6437 * a - 11362 * b + 2261 * c + 9633 * d, 2260 * a - 6436 * b + 9633 * c - 11363 * d};
}

template <int kBits>
PIPELINE_HD int drop_bits(int value) {
  return (value + (1 << (kBits - 1))) >> kBits;
}

template <int kStride, int kDropped>
PIPELINE_HD void forward_line(int* line) {
  int sums[4];
  int differences[4];
  PIPELINE_UNROLL
  for (int i = 0; i < 4; ++i) {
    sums[i] = line[i * kStride] + line[(7 - i) * kStride];
    differences[i] = line[i * kStride] - line[(7 - i) * kStride];
  }
  const auto turned = turn_even(sums[0] - sums[3], sums[1] - sums[2]);
  const int outer = (sums[0] + sums[3]) << kWeightBits;
  const int inner = (sums[1] + sums[2]) << kWeightBits;
  const int even[4] = {outer + inner, turned[0], outer - inner, turned[1]};
  const auto odd = turn_odd(differences[0], differences[1], differences[2], differences[3]);
  PIPELINE_UNROLL
  for (int i = 0; i < 4; ++i) {
    line[2 * i * kStride] = drop_bits<kDropped>(even[i]);
    line[(2 * i + 1) * kStride] = drop_bits<kDropped>(odd[i]);
  }
}

template <int kStride, int kDropped>
PIPELINE_HD void inverse_line(int* line) {
  const auto turned = turn_even(line[2 * kStride], line[6 * kStride]);
  const int outer = (line[0] + line[4 * kStride]) << kWeightBits;
  const int inner = (line[0] - line[4 * kStride]) << kWeightBits;
  const int even[4] = {outer + turned[0], inner + turned[1], inner - turned[1], outer - turned[0]};
  const auto odd = turn_odd(line[kStride], line[3 * kStride], line[5 * kStride], line[7 * kStride]);
  PIPELINE_UNROLL
  for (int i = 0; i < 4; ++i) {
    line[i * kStride] = drop_bits<kDropped>(even[i] + odd[i]);
    line[(7 - i) * kStride] = drop_bits<kDropped>(even[i] - odd[i]);
  }
}

// From samples around 0 to eight times their coefficients.
PIPELINE_HD void forward_dct(int (&block)[kBlockSamples]) {
  PIPELINE_UNROLL
  for (int row = 0; row < 8; ++row) forward_line<1, kWeightBits - kSpareBits>(block + 8 * row);
  PIPELINE_UNROLL
  for (int column = 0; column < 8; ++column) forward_line<8, kWeightBits + kSpareBits>(block + column);
}

template <int kBits>
PIPELINE_HD bool all_fit_signed(const int (&block)[kBlockSamples]) {
  std::uint32_t any = 0;
  PIPELINE_UNROLL
  for (const int value : block) any |= static_cast<std::uint32_t>(value + (1 << (kBits - 1)));
  return any >> kBits == 0;
}

// From coefficients to samples around 0. False for a block far louder than any picture's, on which libjpeg's
// versions could disagree: its vector code adds pairs of values in 16 bits and saturates the samples, while
// its plain code wraps them at 10 bits.
PIPELINE_HD bool inverse_dct(int (&block)[kBlockSamples]) {
  if (!all_fit_signed<13>(block)) return false;
  PIPELINE_UNROLL
  for (int column = 0; column < 8; ++column) inverse_line<8, kWeightBits - kSpareBits>(block + column);
  if (!all_fit_signed<15>(block)) return false;
  PIPELINE_UNROLL
  for (int row = 0; row < 8; ++row) inverse_line<1, kWeightBits + kSpareBits + 3>(block + 8 * row);
  return all_fit_signed<10>(block);
}

}  // namespace pipeline::device_jpeg
