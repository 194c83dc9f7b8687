#pragma once

// The two Huffman codes of a deflate block, as the host reads them.

#include <array>
#include <span>

#include "runner/formats/deflate/block_format.h"

namespace pipeline::inflating {

// A canonical code, whose lengths read_dynamic_header() has checked.
class CanonicalCode {
 public:
  explicit CanonicalCode(std::span<const std::uint8_t> lengths) {
    for (const std::uint8_t length : lengths) ++first_ranks_[length + 1];
    first_ranks_[1] = 0;
    for (int length = 1; length <= kLongestCode; ++length) {
      ends_[length] = ends_[length - 1] + (first_ranks_[length + 1] << (16 - length));
      first_ranks_[length + 1] += first_ranks_[length];
    }
    auto next_ranks = first_ranks_;
    for (std::size_t symbol = 0; symbol < lengths.size(); ++symbol) {
      if (lengths[symbol] != 0) symbols_[next_ranks[lengths[symbol]]++] = symbol;
    }
  }

  // Calls visit(symbol, its code with the first bit lowest).
  template <typename Visit>
  PIPELINE_HD void each_of_length(int length, const Visit& visit) const {
    std::uint32_t code = ends_[length - 1];
    for (std::uint32_t rank = first_ranks_[length]; rank < first_ranks_[length + 1]; ++rank) {
      visit(symbols_[rank], reversed(code));
      code += 1U << (16 - length);
    }
  }

  // Adds the length of the code, which is at least `length`, to `taken`. Gives kSymbols if there is none.
  PIPELINE_HD std::uint32_t take(std::uint32_t bits, int length, std::uint32_t& taken) const {
    const std::uint32_t code = reversed(bits);
    for (; code >= ends_[length]; ++length) {
      if (length == kLongestCode) return kSymbols;
    }
    taken += length;
    return symbols_[first_ranks_[length] + ((code - ends_[length - 1]) >> (16 - length))];
  }

 private:
  // The lowest 16.
  PIPELINE_HD static std::uint32_t reversed(std::uint32_t bits) {
    bits = (bits & 0x5555) << 1 | (bits >> 1 & 0x5555);
    bits = (bits & 0x3333) << 2 | (bits >> 2 & 0x3333);
    bits = (bits & 0x0f0f) << 4 | (bits >> 4 & 0x0f0f);
    return (bits & 0xff) << 8 | bits >> 8;
  }

  // By length: where its symbols start, and where its codes end, at the top of 16 bits.
  std::array<std::uint32_t, kLongestCode + 2> first_ranks_{};
  std::array<std::uint32_t, kLongestCode + 1> ends_{};
  std::array<std::uint16_t, kFirstDistance> symbols_{};
};

// A literal, a copy, the end of the block, or bits that mean nothing.
struct Token {
  std::uint32_t symbol = 0;
  std::uint32_t bits = 0;
  std::uint32_t length = 0;  // These two are a copy's.
  std::uint32_t distance = 0;

  bool is_literal() const { return symbol < kEndOfBlock; }
  bool is_copy() const { return length != 0; }
};

class BlockCode {
 public:
  static constexpr int kTableBits = 13;

  explicit BlockCode(const CodeLengths& lengths)
      : symbols_(std::span(lengths.of).first(kFirstDistance)),
        distances_(std::span(lengths.of).subspan(kFirstDistance)) {
    // A table for n bits is two copies of that for n - 1, and the codes of exactly n.
    lengths_[0] = 0;
    literals_[0] = kTableBits + 1;
    for (int bits = 1; bits <= kTableBits; ++bits) {
      for (Table* table : {&lengths_, &literals_})
        std::copy_n(table->begin(), 1 << (bits - 1), table->begin() + (1 << (bits - 1)));
      symbols_.each_of_length(bits, [&](std::uint32_t symbol, std::uint32_t code) {
        lengths_[code] = symbol < kEndOfBlock ? bits : 0;
        literals_[code] = symbol < kEndOfBlock ? symbol : bits;
      });
    }
  }

  // Of the literal that `bits` start with. The length is 0 for any other symbol, and for a long code.
  PIPELINE_HD std::size_t literal_length(std::uint64_t bits) const {
    return lengths_[bits % lengths_.size()];
  }
  PIPELINE_HD std::uint8_t literal(std::uint64_t bits) const { return literals_[bits % literals_.size()]; }

  // It may take 48 bits.
  PIPELINE_HD Token read(std::uint64_t bits) const {
    Token token{literal(bits), static_cast<std::uint32_t>(literal_length(bits))};
    if (token.bits != 0) return token;
    token.symbol = symbols_.take(bits, literal(bits), token.bits);
    if (token.symbol <= kEndOfBlock || token.symbol > kLongestCopy) return token;
    const std::uint32_t length = copy_length(token.symbol, bits >> token.bits, token.bits);
    const std::uint32_t far = distances_.take(bits >> token.bits, 1, token.bits);
    if (far > kFarthestCopy) return token;
    token.length = length;
    token.distance = copy_distance(far, bits >> token.bits, token.bits);
    return token;
  }

 private:
  using Table = std::array<std::uint8_t, 1 << kTableBits>;

  CanonicalCode symbols_;
  CanonicalCode distances_;
  Table lengths_;
  Table literals_;  // Where the length is 0, the least length that the code may have.
};

}  // namespace pipeline::inflating
