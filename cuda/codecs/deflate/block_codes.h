#pragma once

#include "cuda/codecs/deflate/huffman_code.h"

namespace pipeline::device_deflate {

using inflating::kEndOfBlock;
using inflating::kLongestCode;

// A length or a distance as deflate spells it.
struct Spelling {
  std::uint32_t symbol;
  Bits extra;
};

// Like a float: the symbol has the exponent and the highest kBits.
template <int kBits>
PIPELINE_HD Spelling spell(std::uint32_t value) {
#ifdef __CUDA_ARCH__
  const std::uint32_t extra = 31 - __clz(value >> kBits | 1);
#else
  const std::uint32_t extra = 31 - __builtin_clz(value >> kBits | 1);
#endif
  return {(extra << kBits) + (value >> extra), {inflating::low_bits(value, extra), extra}};
}

// Up to 257.
PIPELINE_HD Spelling spell_length(std::uint32_t length) {
  const Spelling spelling = spell<2>(length - 3);
  return {257 + spelling.symbol, spelling.extra};
}

PIPELINE_HD Spelling spell_distance(std::uint32_t distance) { return spell<1>(distance - 1); }

// The codes of one dynamic block, in shared memory. A `sink` has put(Bits).
struct BlockCodes {
  static constexpr int kLiterals = 286;
  static constexpr int kDistances = 30;
  static constexpr int kLengths = inflating::LengthCode::kSymbolCount;

  HuffmanCode<kLiterals, kLongestCode> literals;
  HuffmanCode<kDistances, kLongestCode> distances;
  HuffmanCode<kLengths, inflating::LengthCode::kLongest> lengths;

  PIPELINE_HD void clear_weights(int thread) {
    if (thread < kLiterals) literals.weights[thread] = thread == kEndOfBlock ? 1 : 0;
    if (thread < kDistances) distances.weights[thread] = 0;
    if (thread < kLengths) lengths.weights[thread] = 0;
  }

  template <typename Block>
  PIPELINE_PHASED void build(Block& block) {
    literals.build(block);
    distances.build(block);
    block.first_thread(
        [&] { for_each_length([&](const Spelling& length) { ++lengths.weights[length.symbol]; }); });
    lengths.build(block);
  }

  template <typename Sink>
  PIPELINE_HD void put_header(bool is_last, Sink& sink) const {
    constexpr int kListOrder[kLengths] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    sink.put({is_last ? 0b101U : 0b100U, 3});
    sink.put({kLiterals - 257, 5});
    sink.put({kDistances - 1, 5});
    sink.put({kLengths - 4, 4});
    PIPELINE_UNROLL
    for (const int symbol : kListOrder) sink.put({lengths.length(symbol), 3});
    for_each_length([&](const Spelling& length) { put(lengths, length, sink); });
  }

  template <typename Code, typename Sink>
  PIPELINE_HD static void put(const Code& code, const Spelling& spelling, Sink& sink) {
    const Bits bits = code.bits(spelling.symbol);
    sink.put({bits.value | spelling.extra.value << bits.count, bits.count + spelling.extra.count});
  }

 private:
  PIPELINE_HD std::uint32_t length_at(int index) const {
    return index < kLiterals ? literals.length(index) : distances.length(index - kLiterals);
  }

  // Runs of zeros are shortened. Other repeats are too rare to pay.
  template <typename Visit>
  PIPELINE_HD void for_each_length(const Visit& visit) const {
    constexpr int kAll = kLiterals + kDistances;
    for (int index = 0; index < kAll;) {
      std::uint32_t zeros = 0;
      while (zeros < 138 && index + zeros < kAll && length_at(index + zeros) == 0) ++zeros;
      Spelling length = {length_at(index), {0, 0}};
      if (zeros >= 3) length = zeros < 11 ? Spelling{17, {zeros - 3, 3}} : Spelling{18, {zeros - 11, 7}};
      visit(length);
      index += zeros >= 3 ? zeros : 1;
    }
  }
};

}  // namespace pipeline::device_deflate
