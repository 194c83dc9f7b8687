#pragma once

// The header and the symbols of a deflate block (RFC 1951, 3.2). It accepts no more than zlib and libdeflate
// do.

#include <algorithm>
#include <cstdint>

#include "stages/core/host_device.h"

namespace pipeline::inflating {

PIPELINE_HD std::uint32_t low_bits(std::uint32_t value, std::uint32_t count) {
  return value & ((1U << count) - 1);
}

PIPELINE_HD std::uint32_t bits_across(std::uint32_t low, std::uint32_t high, std::uint32_t bit) {
  return static_cast<std::uint32_t>((std::uint64_t{high} << 32 | low) >> bit % 32);
}

// Zeros follow it without end.
struct InputWords {
  const std::uint32_t* words;
  std::uint32_t count;

  PIPELINE_HD std::uint32_t word(std::uint32_t index) const { return index < count ? words[index] : 0; }
  // The 32 bits from `bit` on, the first lowest.
  PIPELINE_HD std::uint32_t peek(std::uint32_t bit) const {
    return bits_across(word(bit / 32), word(bit / 32 + 1), bit);
  }
  PIPELINE_HD std::uint8_t byte(std::uint32_t index) const { return word(index / 4) >> index % 4 * 8; }
};

enum class BlockType : std::uint8_t { stored, fixed, dynamic, reserved };

inline constexpr int kEndOfBlock = 256;
inline constexpr int kLongestCode = 15;
// The lengths of both codes lie in one array. Its last two symbols of each kind never occur.
inline constexpr int kFirstDistance = 288;
inline constexpr int kSymbols = kFirstDistance + 32;

inline constexpr std::uint32_t kLongestCopy = 285;
inline constexpr std::uint32_t kFarthestCopy = 29;

// Lengths and distances are coded like floats: the symbol has the exponent and the highest kBits.
template <int kBits>
PIPELINE_HD std::uint32_t take_extra(std::uint32_t symbol, std::uint32_t bits, std::uint32_t& at) {
  if (symbol < 2U << kBits) return symbol;
  const std::uint32_t extra = (symbol >> kBits) - 1;
  at += extra;
  return ((1U << kBits | low_bits(symbol, kBits)) << extra) + low_bits(bits, extra);
}

// `bits` are those after the symbol. Both add the count of those that they take to `at`.
PIPELINE_HD std::uint32_t copy_length(std::uint32_t symbol, std::uint32_t bits, std::uint32_t& at) {
  return symbol == kLongestCopy ? 258 : 3 + take_extra<2>(symbol - 257, bits, at);
}
PIPELINE_HD std::uint32_t copy_distance(std::uint32_t symbol, std::uint32_t bits, std::uint32_t& at) {
  return 1 + take_extra<1>(symbol, bits, at);
}

struct CodeLengths {
  std::uint8_t of[kSymbols];
};

PIPELINE_HD std::uint8_t fixed_code_length(int symbol) {
  if (symbol >= kFirstDistance) return 5;
  if (symbol < 144 || symbol >= 280) return 8;
  return symbol < kEndOfBlock ? 9 : 7;
}

// The three-bit lengths of the code for code lengths, as they lie in the header at `bit`.
PIPELINE_HD std::uint64_t listed_lengths(const InputWords& input, std::uint32_t bit) {
  const std::uint32_t count = 4 + low_bits(input.peek(bit + 13), 4);
  const std::uint64_t all = std::uint64_t{input.peek(bit + 49)} << 32 | input.peek(bit + 17);
  return all & ((std::uint64_t{1} << 3 * count) - 1);
}

// The code in which a header gives its code lengths. It is packed into words, so that it stays in registers.
class LengthCode {
 public:
  static constexpr int kSymbolCount = 19;
  static constexpr int kLongest = 7;

  PIPELINE_HD explicit LengthCode(std::uint64_t listed) {
    constexpr int kPlaceInList[kSymbolCount] = {3, 17, 15, 13, 11, 9,  7, 5, 4, 6,
                                                8, 10, 12, 14, 16, 18, 0, 1, 2};
    std::uint32_t filled = 0;
    PIPELINE_UNROLL
    for (const int place : kPlaceInList) {
      const std::uint32_t length = listed >> 3 * place & 7;
      if (length == 0) continue;
      counts_ += std::uint64_t{1} << 8 * length;
      filled += 1U << (kLongest - length);
    }
    is_complete_ = filled == 1U << kLongest;
    std::uint64_t next = counts_ * 0x0101010101010100;  // For each length, the count of shorter codes.
    PIPELINE_UNROLL
    for (int symbol = 0; symbol < kSymbolCount; ++symbol) {
      const std::uint32_t length = listed >> 3 * kPlaceInList[symbol] & 7;
      if (length == 0) continue;
      const std::uint32_t rank = next >> 8 * length & 0xff;
      next += std::uint64_t{1} << 8 * length;
      const std::uint64_t entry = static_cast<std::uint64_t>(symbol) << rank % kInWord * 5;
      early_ |= rank < kInWord ? entry : 0;
      late_ |= rank < kInWord ? 0 : entry;
    }
  }

  PIPELINE_HD bool is_complete() const { return is_complete_; }

  // Of a complete code. Takes the symbol's bits off `bits`, and adds their count to `bit`.
  PIPELINE_HD std::uint32_t take(std::uint32_t& bits, std::uint32_t& bit) const {
    std::uint32_t rank = 0;
    std::uint32_t beyond = 0;  // How far the code so far lies past the first code of its length.
    for (int length = 1; length <= kLongest; ++length) {
      beyond = 2 * beyond + (bits & 1);
      bits >>= 1;
      ++bit;
      const std::uint32_t count = counts_ >> 8 * length & 0xff;
      if (beyond < count) break;
      beyond -= count;
      rank += count;
    }
    rank += beyond;
    return (rank < kInWord ? early_ : late_) >> rank % kInWord * 5 & 31;
  }

 private:
  static constexpr std::uint32_t kInWord = 12;

  std::uint64_t counts_ = 0;  // A byte for each length.
  std::uint64_t early_ = 0;   // The symbols in the order of their codes, five bits each.
  std::uint64_t late_ = 0;
  bool is_complete_ = false;
};

// Reads the header of the dynamic block at `bit`, and calls note(symbol, length) for each symbol in use.
// Returns where the header ends, or 0 if there is none.
template <typename Note>
PIPELINE_HD std::uint32_t read_dynamic_header(const InputWords& input, std::uint32_t bit, const Note& note) {
  const std::uint32_t head = input.peek(bit);
  const std::uint32_t literals = 257 + low_bits(head >> 3, 5);
  const std::uint32_t distances = 1 + low_bits(head >> 8, 5);
  const LengthCode code(listed_lengths(input, bit));
  if (literals > 286 || distances > 30 || !code.is_complete()) return 0;
  bit += 17 + 3 * (4 + low_bits(head >> 13, 4));

  constexpr std::uint32_t kFull = 1U << kLongestCode;
  std::uint32_t literals_fill = 0;
  std::uint32_t distances_fill = 0;
  std::uint32_t distances_used = 0;
  bool can_end = false;
  std::uint32_t length = 0;
  for (std::uint32_t index = 0; index < literals + distances;) {
    std::uint32_t bits = input.peek(bit);
    const std::uint32_t symbol = code.take(bits, bit);
    std::uint32_t repeats = 1;
    if (symbol < 16) {
      length = symbol;
    } else {
      if (symbol == 16 && index == 0) return 0;
      const std::uint32_t extra = symbol == 18 ? 7 : symbol - 14;
      repeats = (symbol == 18 ? 11 : 3) + low_bits(bits, extra);
      bit += extra;
      if (symbol != 16) length = 0;
    }
    const std::uint32_t end = index + repeats;
    if (end > literals + distances) return 0;
    for (; length != 0 && index < end; ++index) {
      const bool is_distance = index >= literals;
      literals_fill += is_distance ? 0 : kFull >> length;
      distances_fill += is_distance ? kFull >> length : 0;
      distances_used += is_distance ? 1 : 0;
      can_end = can_end || index == kEndOfBlock;
      note(is_distance ? kFirstDistance + index - literals : index, length);
    }
    index = end;
    if (literals_fill > kFull) return 0;  // Most false headers end here, after a few symbols.
  }
  // A block may have no distance, or a single one of one bit.
  const bool distances_suit =
      distances_fill == kFull || (distances_used <= 1 && distances_fill == distances_used * kFull / 2);
  return literals_fill == kFull && can_end && distances_suit ? bit : 0;
}

}  // namespace pipeline::inflating
