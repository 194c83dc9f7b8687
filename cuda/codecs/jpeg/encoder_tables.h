#pragma once

#include "cuda/codecs/jpeg/layout.h"

namespace pipeline::device_jpeg {

// Divides eight times a coefficient by its step. Halves round away from zero.
struct Quantizer {
  static Quantizer of(std::uint32_t step) { return {4 * step, UINT32_MAX / (8 * step) + 1}; }

  PIPELINE_HD int operator()(int value) const {
    const std::uint32_t magnitude = (value < 0 ? -value : value) + half;
    const auto quotient = static_cast<int>(std::uint64_t{magnitude} * reciprocal >> 32);
    return value < 0 ? -quotient : quotient;
  }

  std::uint32_t half;
  std::uint32_t reciprocal;  // Exact for up to 21 bits.
};

struct ComponentTables {
  static constexpr int kMostAcBits = 10;
  static constexpr int kAcSymbols = (kMostAcBits + 1) * 16;
  static constexpr int kDcSymbols = 12;
  static constexpr int kLengthBits = 5;

  static PIPELINE_HD int ac_index(int zeros, int value_bits) { return 16 * value_bits + zeros; }
  static PIPELINE_HD int dc_index(int value_bits) { return kAcSymbols + value_bits; }
  static int value_bits_at(int index) { return index < kAcSymbols ? index / 16 : index - kAcSymbols; }

  std::array<Quantizer, kBlockSamples> quantizers;           // In zigzag order.
  std::array<std::uint32_t, kAcSymbols + kDcSymbols> codes;  // Each above its length.
};

// A word for each symbol of a component, placed as its code is.
using SymbolWords = decltype(ComponentTables::codes);
using EncoderTables = std::array<ComponentTables, 2>;  // For luma and for chroma.

}  // namespace pipeline::device_jpeg
