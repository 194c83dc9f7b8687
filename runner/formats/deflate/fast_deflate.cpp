#include "runner/formats/deflate/fast_deflate.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "runner/formats/deflate/huffman_lengths.h"

namespace pipeline::fast_deflate {
namespace {

// Deflate's alphabet (RFC 1951): literals, the end of a block, then match lengths.
constexpr int kSymbols = 286;
constexpr int kEndOfBlock = 256;

using Weights = std::array<std::uint64_t, kSymbols>;
using Lengths = std::vector<std::uint8_t>;

struct MatchLength {
  int symbol = 0;
  Bits extra;
};

MatchLength match_length(int token) {
  const std::uint32_t excess = 8 * (token - 255) - 3;
  const auto extra_bits = static_cast<std::uint32_t>(std::bit_width(excess >> 3));
  return {static_cast<int>(257 + 4 * extra_bits + (excess >> extra_bits)),
          {excess & ((1U << extra_bits) - 1), extra_bits}};
}

// Huffman codes are written from their highest bit.
Bits reversed(std::uint32_t value, std::uint32_t count) {
  Bits bits = {0, count};
  for (std::uint32_t i = 0; i < count; ++i) bits.value = bits.value << 1 | (value >> i & 1);
  return bits;
}

std::array<Bits, kSymbols> canonical_codes(const Lengths& lengths) {
  std::array<Bits, kSymbols> codes;
  std::uint32_t next = 0;
  for (std::uint32_t length = 1; length <= kMaxLiteralBits; ++length, next <<= 1) {
    for (int symbol = 0; symbol < kSymbols; ++symbol) {
      if (lengths[symbol] == length) codes[symbol] = reversed(next++, length);
    }
  }
  return codes;
}

void describe_code(const Lengths& lengths, Code& code) {
  const auto put = [&code](Bits bits) {
    for (std::uint32_t i = 0; i < bits.count; ++i, ++code.header_bits) {
      code.header[code.header_bits / 8] |= (bits.value >> i & 1) << code.header_bits % 8;
    }
  };
  put({0x0178, 16});         // zlib, with a 32 KiB window.
  put({0b101, 3});           // The last block, with its own codes.
  put({kSymbols - 257, 5});  // Every literal and length,
  put({1, 5});               // two distances,
  put({15, 4});              // and every code for code lengths:
  // none for the three that repeat, which come first, and four bits for each plain length.
  for (int i = 0; i < 19; ++i) put({i < 3 ? 0U : 4U, 3});
  for (const std::uint32_t length : lengths) put(reversed(length, 4));
  for (int distance = 0; distance < 2; ++distance) put(reversed(1, 4));
}

}  // namespace

Code make_code(const TokenCounts& counts, std::uint32_t adler) {
  Weights weights{};
  std::copy_n(counts.begin(), 256, weights.begin());
  weights[kEndOfBlock] = 1;
  for (int token = 256; token < kTokens; ++token) weights[match_length(token).symbol] += counts[token];
  const Lengths lengths = huffman_lengths(weights, kMaxLiteralBits);
  const auto symbols = canonical_codes(lengths);

  Code code;
  describe_code(lengths, code);
  std::copy_n(symbols.begin(), 256, code.tokens.begin());
  for (int token = 256; token < kTokens; ++token) {
    const auto [symbol, extra] = match_length(token);
    const Bits& length = symbols[symbol];
    // The last bit, a zero, is the distance 1.
    code.tokens[token] = {length.value | extra.value << length.count, length.count + extra.count + 1};
  }

  code.end = symbols[kEndOfBlock];
  std::uint64_t bits = code.header_bits + code.end.count;
  for (int token = 0; token < kTokens; ++token) bits += counts[token] * code.tokens[token].count;
  code.end.count += -bits % 8;
  code.adler = adler;
  code.stream_bytes = (bits + 7) / 8 + sizeof adler;
  return code;
}

}  // namespace pipeline::fast_deflate
