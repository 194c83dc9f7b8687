#pragma once

// Filters from 8-bit pixels to 8-bit pixels put the levels themselves into tensor cores, where they are
// exact.

#include <algorithm>
#include <climits>
#include <cmath>
#include <span>

#include "cuda/kernels/split_product.cuh"
#include "stages/core/operands.h"

namespace pipeline {

// A byte with a zero byte above it is a tiny half in proportion to it. This half stands for 1.
inline constexpr double kTinyHalf = 0x1p-24;

// If the pass is from plain bytes to plain bytes, in a common layout, returns function(channel count as a
// type).
template <typename Function>
bool try_with_byte_channels(const Operands& operands, const Function& function) {
  const auto has_bytes = [](const ImageView& view) {
    return view.format.type == PixelType::uint8 && view.format.row_bytes() <= INT_MAX / 2;
  };
  const Source& source = operands.sources[0];
  if (!has_bytes(source.view) || source.prologue.size > 0 || !has_bytes(operands.sink.view) ||
      operands.sink.epilogue.size > 0) {
    return false;
  }
  if (source.channels == 1) return function(std::integral_constant<int, 1>());
  if (source.channels == 3) return function(std::integral_constant<int, 3>());
  return source.channels == 4 && function(std::integral_constant<int, 4>());
}

// The power of two that prepares these weights for split().
inline double split_scale(std::span<const float> weights) {
  float largest = 0;
  for (const float weight : weights) largest = std::max(largest, std::abs(weight));
  int exponent = 0;
  std::frexp(largest, &exponent);
  return std::ldexp(1.0, kSplitExponent - exponent);
}

// Turns sums of tiny halves, times scaled weights, into levels. It counts them in 256ths, which is exact and
// lets saturation do the clamping.
class ByteLevels {
 public:
  ByteLevels(double weight_scale, Quantizer quantizer)
      : scale_(static_cast<float>(std::min<double>(1 / (kTinyHalf * weight_scale * 256), FLT_MAX))),
        bias_((quantizer.bias + kShortfall) / 256) {}

  __device__ __forceinline__ std::uint32_t word(const float (&sums)[4]) const {
    std::uint32_t bits[4];
#pragma unroll
    for (int i = 0; i < 4; ++i)
      bits[i] =
          __float_as_uint(__fmaf_rd(__saturatef(fmaf(sums[i], scale_, bias_)), 256 - kShortfall, 0x1p23F));
    return __byte_perm(__byte_perm(bits[0], bits[1], 0x40), __byte_perm(bits[2], bits[3], 0x40), 0x5410);
  }

 private:
  // Keeps a saturated sum at level 255. The bias makes up for it.
  static constexpr float kShortfall = 0x1p-16F;

  float scale_;
  float bias_;
};

}  // namespace pipeline
