#pragma once

#include "cuda/codecs/jpeg/layout.h"
#include "runner/formats/jpeg/jpeg_baseline.h"

namespace pipeline::device_jpeg {

// What a Huffman code and the value after it amount to.
struct Symbol {
  static constexpr int kEndOfBlock = kBlockSamples;
  static constexpr int kInvalid = 127;

  static Symbol of(int bits, int value_bits, int advance) {
    return {static_cast<std::uint16_t>(bits | value_bits << 5 | advance << 9)};
  }

  PIPELINE_HD int bits() const { return packed & 31; }  // Of both together: from 1 to 27.
  PIPELINE_HD int value_bits() const { return packed >> 5 & 15; }
  PIPELINE_HD int advance() const { return packed >> 9; }  // In coefficients, or one of the constants.

  // The code is at the top of `window`.
  PIPELINE_HD int value(std::uint32_t window) const {
    const int mask = (1 << value_bits()) - 1;
    const int stored = static_cast<int>(window >> (32 - bits())) & mask;
    return 2 * stored > mask ? stored : stored - mask;
  }

  std::uint16_t packed;
};

class alignas(16) HuffmanLookup {
 public:
  HuffmanLookup() = default;

  HuffmanLookup(const JpegHuffmanTable& table, bool is_ac) : short_codes_(), by_rank_(), lengths_() {
    int rank = 0;
    table.for_each_code([&](int byte, std::uint32_t code, int length) {
      const Symbol symbol = symbol_for(byte, length, is_ac);
      if (length <= kShortBits) {
        std::fill_n(&short_codes_[code << (kShortBits - length)], 1 << (kShortBits - length), symbol);
      } else {
        lengths_[length - kShortBits - 1] = {static_cast<std::uint16_t>((code + 1) << (16 - length)),
                                             static_cast<std::uint16_t>(code - rank)};
      }
      by_rank_[rank++] = symbol;
    });
    by_rank_.back() = Symbol::of(16, 0, Symbol::kInvalid);
  }

  // The code is at the top of `window`.
  PIPELINE_HD Symbol find(std::uint32_t window) const {
    const Symbol symbol = short_codes_[window >> (32 - kShortBits)];
    if (symbol.packed != 0) return symbol;
    std::uint32_t rank = kMaxCodes;
    PIPELINE_UNROLL
    for (int length = 16; length > kShortBits; --length) {
      const LongCodes codes = lengths_[length - kShortBits - 1];
      if (window >> 16 < codes.end) rank = (window >> (32 - length)) - codes.above_rank;
    }
    return by_rank_[rank];
  }

 private:
  static constexpr int kShortBits = 10;
  static constexpr int kMaxCodes = 256;

  // Those of one length.
  struct alignas(4) LongCodes {
    std::uint16_t end;         // Just past the last, at the top of 16 bits.
    std::uint16_t above_rank;  // A code less its place among all codes.
  };

  static Symbol symbol_for(int byte, int length, bool is_ac) {
    constexpr int kSixteenZeros = 0xf0;
    const int value_bits = byte & 15;
    if (is_ac && byte == 0) return Symbol::of(length, 0, Symbol::kEndOfBlock);
    if (value_bits > (is_ac ? 10 : 11) || (is_ac && value_bits == 0 && byte != kSixteenZeros))
      return Symbol::of(length, 0, Symbol::kInvalid);
    return Symbol::of(length + value_bits, value_bits, (byte >> 4) + 1);
  }

  std::array<Symbol, 1 << kShortBits> short_codes_;  // Zero where no short code fits.
  std::array<Symbol, kMaxCodes + 1> by_rank_;
  std::array<LongCodes, 16 - kShortBits> lengths_;
};

using HuffmanLookups = std::array<HuffmanLookup, 4>;  // Two for DC, then two for AC.

inline HuffmanLookups lookups_for(const BaselineJpeg& jpeg) {
  return {HuffmanLookup(jpeg.dc_tables[0], false), HuffmanLookup(jpeg.dc_tables[1], false),
          HuffmanLookup(jpeg.ac_tables[0], true), HuffmanLookup(jpeg.ac_tables[1], true)};
}

}  // namespace pipeline::device_jpeg
