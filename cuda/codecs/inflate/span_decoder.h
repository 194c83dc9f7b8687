#pragma once

#include "cuda/codecs/inflate/records.h"
#include "cuda/codecs/phases/phases.h"

namespace pipeline::inflating {

PIPELINE_HD std::uint32_t reversed_bits(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __brev(bits);
#else
  bits = __builtin_bswap32(bits);
  bits = (bits & 0x0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f);
  bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
  return (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
#endif
}

// A canonical Huffman code that is not over-full. Codes of up to kQuickBits take one look.
template <int kCount, int kQuickBits>
class HuffmanTable {
 public:
  // A symbol times 16, plus the length of its code. Bits that are no code give a symbol past all others.
  using Entry = std::uint16_t;

  PIPELINE_HD Entry find(std::uint32_t bits) const {
    const Entry entry = quick_[low_bits(bits, kQuickBits)];
    return entry != 0 ? entry : search(bits, kQuickBits + 1, kLongestCode, kNoCode);
  }

  // These three build it. Each is a phase, and those with a length are called for all from 1 to 15.
  PIPELINE_HD void count(const std::uint8_t* lengths, int length) {
    int total = 0;
    for (int symbol = 0; symbol < kCount; ++symbol) total += lengths[symbol] == length ? 1 : 0;
    counts_[length] = total;
  }

  PIPELINE_HD void sort(const std::uint8_t* lengths, int length) {
    int rank = 0;
    int first_code = 0;
    for (int shorter = 1; shorter < length; ++shorter) {
      rank += counts_[shorter];
      first_code = 2 * (first_code + counts_[shorter]);
    }
    code_ends_[length] = first_code + counts_[length];
    code_to_rank_[length] = rank - first_code;
    for (int symbol = 0; symbol < kCount; ++symbol) {
      if (lengths[symbol] == length) sorted_[rank++] = symbol;
    }
  }

  PIPELINE_HD void fill(int thread, int threads) {
    for (int bits = thread; bits < 1 << kQuickBits; bits += threads)
      quick_[bits] = search(bits, 1, kQuickBits, 0);
  }

 private:
  static constexpr Entry kNoCode = 16 * kCount + 1;

  PIPELINE_HD Entry search(std::uint32_t bits, int shortest, int longest, Entry otherwise) const {
    const std::uint32_t highest_first = reversed_bits(bits);
    for (int length = shortest; length <= longest; ++length) {
      const auto code = static_cast<int>(highest_first >> (32 - length));
      if (code < code_ends_[length]) return 16 * sorted_[code + code_to_rank_[length]] + length;
    }
    return otherwise;
  }

  Entry quick_[1 << kQuickBits];
  std::uint16_t sorted_[kCount];
  int counts_[kLongestCode + 1];
  int code_ends_[kLongestCode + 1];
  int code_to_rank_[kLongestCode + 1];
};

enum class Stop : std::uint8_t { end_of_span, end_of_block, no_code };

struct SpanEnd {
  std::uint32_t bit;
  Stop stop;
};

// The codes of one block and the bits of one piece, in shared memory.
class SpanDecoder {
 public:
  CodeLengths lengths;

  template <typename Block>
  PIPELINE_PHASED void build_tables(Block& block) {
    // A warp for each code.
    const auto for_each_length = [&](const auto& work) {
      block.each_thread([&](int thread) {
        const int length = thread % 32 + 1;
        if (length > kLongestCode) return;
        if (thread / 32 == 0) work(literals_, lengths.of, length);
        if (thread / 32 == 1) work(distances_, lengths.of + kFirstDistance, length);
      });
    };
    for_each_length([](auto& table, const std::uint8_t* own, int length) { table.count(own, length); });
    for_each_length([](auto& table, const std::uint8_t* own, int length) { table.sort(own, length); });
    block.each_thread([&](int thread) {
      literals_.fill(thread, kSpansInPiece);
      distances_.fill(thread, kSpansInPiece);
    });
  }

  template <typename Block>
  PIPELINE_PHASED void load_piece(Block& block, const InputWords& input, std::uint32_t first_bit) {
    block.each_thread([&](int thread) {
      if (thread == 0) first_word_ = first_bit / 32;
      for (int word = thread; word < kWords; word += kSpansInPiece)
        words_[word] = input.word(first_bit / 32 + word);
    });
  }

  // A symbol belongs to the span in which it starts.
  PIPELINE_HD std::uint32_t start_of_span(int span) const { return 32 * first_word_ + span * kSpanBits; }

  // Calls sink.literal(byte) and sink.copy(length, distance) for the symbols of `span` from `bit` on.
  template <typename Sink>
  PIPELINE_HD SpanEnd decode(int span, std::uint32_t bit, Sink& sink) const {
    const std::uint32_t origin = start_of_span(0);
    const std::uint32_t end = (span + 1) * kSpanBits;
    std::uint32_t at = bit - origin;
    while (at < end) {
      std::uint32_t bits = peek(at);
      const std::uint32_t first = literals_.find(bits);
      const std::uint32_t symbol = first / 16;
      at += first % 16;
      if (symbol < kEndOfBlock) {
        sink.literal(symbol);
        continue;
      }
      if (symbol == kEndOfBlock) return {origin + at, Stop::end_of_block};
      if (symbol > kLongestCopy) return {origin + at, Stop::no_code};
      const std::uint32_t length = copy_length(symbol, bits >> first % 16, at);
      bits = peek(at);
      const std::uint32_t second = distances_.find(bits);
      at += second % 16;
      if (second / 16 > kFarthestCopy) return {origin + at, Stop::no_code};
      sink.copy(length, copy_distance(second / 16, bits >> second % 16, at));
    }
    return {origin + at, Stop::end_of_span};
  }

 private:
  static constexpr int kWords = kSpansInPiece * kSpanWords + 2;  // The last symbol reaches past its span.

  PIPELINE_HD std::uint32_t peek(std::uint32_t at) const {
    return bits_across(words_[at / 32], words_[at / 32 + 1], at);
  }

  HuffmanTable<kFirstDistance, 11> literals_;
  HuffmanTable<kSymbols - kFirstDistance, 8> distances_;
  std::uint32_t first_word_;
  std::uint32_t words_[kWords];
};

}  // namespace pipeline::inflating
