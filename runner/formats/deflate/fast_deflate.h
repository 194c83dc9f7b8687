#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "stages/core/host_device.h"

// Deflate cut down to what pays on filtered photographs: one Huffman code, and runs of whole 8-byte words.
// The data is coded in pieces that do not depend on each other, so the CPU and the GPU write the same bytes.
namespace pipeline::fast_deflate {

inline constexpr std::size_t kPieceBytes = 256;
// Tokens 0 to 255 are literals, and token 255 + n repeats the last byte for n words.
inline constexpr int kTokens = 256 + kPieceBytes / 8;
// So that four literals and seven pending bits fit in 64.
inline constexpr int kMaxLiteralBits = 14;
// Below this the code's own description outweighs what it saves.
inline constexpr std::size_t kMinBytes = 16384;

using TokenCounts = std::array<std::uint64_t, kTokens>;

// Bits in the order they are written, the first lowest.
struct Bits {
  std::uint32_t value = 0;
  std::uint32_t count = 0;
};

struct Code {
  std::array<Bits, kTokens> tokens;
  std::array<std::uint8_t, 160> header{};  // Of the zlib stream and of its one block.
  int header_bits = 0;
  Bits end;  // The end of the block, filled to a whole byte.
  std::uint32_t adler = 0;
  std::size_t stream_bytes = 0;
};

Code make_code(const TokenCounts& counts, std::uint32_t adler);

PIPELINE_HD std::size_t piece_count(std::size_t bytes) { return (bytes + kPieceBytes - 1) / kPieceBytes; }

PIPELINE_HD std::size_t piece_end(std::size_t piece, std::size_t bytes) {
  const std::size_t end = (piece + 1) * kPieceBytes;
  return end < bytes ? end : bytes;
}

PIPELINE_HD std::uint64_t load_word(const std::uint8_t* at) {
#ifdef __CUDA_ARCH__
  return *reinterpret_cast<const std::uint64_t*>(at);
#else
  std::uint64_t word = 0;
  std::memcpy(&word, at, sizeof word);
  return word;
#endif
}

// Calls sink.literals(word) for eight literals, the first lowest, and sink.token(index) for the rest.
template <typename Sink>
PIPELINE_HD void tokenize(const std::uint8_t* data, std::size_t bytes, std::size_t piece, Sink& sink) {
  constexpr std::uint64_t kEveryByte = 0x0101010101010101;
  const std::size_t end = piece_end(piece, bytes);
  std::size_t at = piece * kPieceBytes;
  // Nothing comes before the first byte, so no run may start there.
  std::uint64_t repeated = kEveryByte * (at == 0 ? data[0] ^ 1U : data[at - 1]);
  int run = 0;
  for (; at + 8 <= end; at += 8) {
    const std::uint64_t word = load_word(data + at);
    if (word == repeated) {
      ++run;
      continue;
    }
    if (run != 0) sink.token(255 + run);
    run = 0;
    sink.literals(word);
    repeated = kEveryByte * (word >> 56);
  }
  if (run != 0) sink.token(255 + run);
  for (; at < end; ++at) sink.token(data[at]);
}

// Both call sink.put(Bits).
template <typename Sink>
PIPELINE_HD void put_header(const Code& code, Sink& sink) {
  for (int bit = 0; bit < code.header_bits; bit += 8) {
    const int left = code.header_bits - bit;
    sink.put({code.header[bit / 8], static_cast<std::uint32_t>(left < 8 ? left : 8)});
  }
}

template <typename Sink>
PIPELINE_HD void put_trailer(const Code& code, Sink& sink) {
  sink.put(code.end);
  for (int shift = 24; shift >= 0; shift -= 8) sink.put({code.adler >> shift & 0xff, 8});
}

}  // namespace pipeline::fast_deflate
