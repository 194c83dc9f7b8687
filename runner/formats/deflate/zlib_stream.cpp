#include "runner/formats/deflate/zlib_stream.h"

#include <libdeflate.h>

#include <array>
#include <bit>
#include <map>
#include <memory>
#include <new>

#include "runner/base/io_error.h"
#include "runner/formats/deflate/fast_deflate.h"
#include "runner/formats/deflate/lane_inflate.h"
#include "runner/formats/vector_clones.h"

namespace pipeline {
namespace {

static_assert(std::endian::native == std::endian::little);

using fast_deflate::Bits;
using fast_deflate::Code;

constexpr int kProbeLevel = 1;
constexpr int kArtworkLevel = 5;
constexpr int kSmallLevel = 10;

template <auto Free>
struct Freer {
  void operator()(auto* pointer) const { Free(pointer); }
};

libdeflate_compressor* compressor(int level) {
  thread_local std::map<int, std::unique_ptr<libdeflate_compressor, Freer<libdeflate_free_compressor>>> cache;
  auto& cached = cache[level];
  if (!cached) cached.reset(libdeflate_alloc_compressor(level));
  if (!cached) throw std::bad_alloc();
  return cached.get();
}

libdeflate_decompressor* decompressor() {
  thread_local std::unique_ptr<libdeflate_decompressor, Freer<libdeflate_free_decompressor>> cached;
  if (!cached) cached.reset(libdeflate_alloc_decompressor());
  if (!cached) throw std::bad_alloc();
  return cached.get();
}

HostBuffer compress_at(int level, ByteView data, HostPool& pool) {
  HostBuffer stream = pool.allocate(libdeflate_zlib_compress_bound(compressor(level), data.size()));
  stream.shrink(
      libdeflate_zlib_compress(compressor(level), data.data(), data.size(), stream.data(), stream.size()));
  return stream;
}

struct TokenCounter {
  // A table for each byte of a word: neighbours are often equal, and would wait for each other.
  std::array<fast_deflate::TokenCounts, 8> counts{};

  PIPELINE_HD void token(int index) { ++counts[0][index]; }
  PIPELINE_HD void literals(std::uint64_t word) {
    for (int i = 0; i < 8; ++i) ++counts[i][word >> 8 * i & 0xff];
  }
};

// Stores eight bytes at a time, and so scribbles past its end.
struct BitWriter {
  const Bits* tokens;
  const std::uint64_t* packed_literals;  // The code in the top bits, and its length in the lowest.
  std::uint8_t* at;
  std::uint64_t pending = 0;
  std::uint32_t pending_bits = 0;

  // At most 56 bits.
  PIPELINE_HD void put(std::uint64_t value, std::uint32_t count) {
    pending |= value << pending_bits;
    pending_bits += count;
    std::memcpy(at, &pending, sizeof pending);
    at += pending_bits / 8;
    pending >>= pending_bits & ~7U;
    pending_bits %= 8;
  }
  PIPELINE_HD void put(Bits bits) { put(bits.value, bits.count); }
  PIPELINE_HD void token(int index) { put(tokens[index]); }

  // Codes are shifted in from the top. The lengths that come with them stay in the lowest byte, below all
  // codes.
  PIPELINE_HD void literals(std::uint64_t word) {
    std::array<std::uint64_t, 2> halves{};
    std::array<std::uint8_t, 2> counts{};
    for (int i = 0; i < 8; ++i) {
      const std::uint64_t literal = packed_literals[word >> 8 * i & 0xff];
      halves[i / 4] = halves[i / 4] >> literal % 64 | literal;
      counts[i / 4] += literal;
    }
    const std::uint32_t count = counts[0] + counts[1];
    if (count <= 56) [[likely]] {
      put((halves[0] >> counts[1] | halves[1]) >> (64 - count), count);
    } else {
      for (int half = 0; half < 2; ++half) put(halves[half] >> (64 - counts[half]), counts[half]);
    }
  }
};

PIPELINE_CODEC_CLONES fast_deflate::TokenCounts count_tokens(ByteView data) {
  TokenCounter counter;
  for (std::size_t piece = 0; piece < fast_deflate::piece_count(data.size()); ++piece) {
    fast_deflate::tokenize(data.data(), data.size(), piece, counter);
  }
  fast_deflate::TokenCounts total{};
  for (const auto& counts : counter.counts) {
    for (int token = 0; token < fast_deflate::kTokens; ++token) total[token] += counts[token];
  }
  return total;
}

PIPELINE_CODEC_CLONES void write_tokens(ByteView data, const Code& code, HostBuffer& stream) {
  std::array<std::uint64_t, 256> literals{};
  for (std::size_t i = 0; i < literals.size(); ++i) {
    const Bits bits = code.tokens[i];
    literals[i] = std::rotr(std::uint64_t{bits.value}, static_cast<int>(bits.count)) | bits.count;
  }
  BitWriter writer = {code.tokens.data(), literals.data(), data_of(stream)};
  fast_deflate::put_header(code, writer);
  for (std::size_t piece = 0; piece < fast_deflate::piece_count(data.size()); ++piece) {
    fast_deflate::tokenize(data.data(), data.size(), piece, writer);
  }
  fast_deflate::put_trailer(code, writer);
}

// Repeats in the data survive Huffman coding, so a few samples of the stream show them.
bool is_repetitive(ByteView stream, std::size_t data_bytes) {
  if (stream.size() < data_bytes / 12) return true;
  constexpr std::size_t kSample = 4096;
  const std::size_t samples = std::clamp<std::size_t>(stream.size() / (64 * kSample), 1, 8);
  std::array<std::uint8_t, 2 * kSample> scratch{};
  std::size_t before = 0;
  std::size_t after = 0;
  for (std::size_t i = 0; i < samples; ++i) {
    const ByteView rest = stream.subspan(stream.size() * (2 * i + 1) / (2 * samples + 1));
    const std::size_t bytes = std::min(kSample, rest.size());
    before += bytes;
    after += libdeflate_deflate_compress(compressor(kProbeLevel), rest.data(), bytes, scratch.data(),
                                         scratch.size());
  }
  return after < before - before / 8;
}

std::optional<HostBuffer> smaller_than(std::size_t bytes, ByteView data, HostPool& pool) {
  HostBuffer stream = compress_at(kArtworkLevel, data, pool);
  if (stream.size() >= bytes) return std::nullopt;
  return stream;
}

}  // namespace

HostBuffer compress(ByteView data, Compression compression, HostPool& pool) {
  if (compression == Compression::none) return compress_at(0, data, pool);
  if (compression == Compression::small) {
    // On noisy data the search for repeats can lose to plain Huffman coding.
    HostBuffer thorough = compress_at(kSmallLevel, data, pool);
    HostBuffer fast = compress(data, Compression::fast, pool);
    return thorough.size() < fast.size() ? std::move(thorough) : std::move(fast);
  }
  if (data.size() < fast_deflate::kMinBytes) return compress_at(kArtworkLevel, data, pool);

  const Code code =
      fast_deflate::make_code(count_tokens(data), libdeflate_adler32(1, data.data(), data.size()));
  HostBuffer stream = pool.allocate(code.stream_bytes);
  write_tokens(data, code, stream);
  // OpenImageIO misreads a TIFF strip that is longer than zlib would ever make it.
  if (stream.size() > data.size()) return compress_at(0, data, pool);
  if (is_repetitive(view_of(stream), data.size())) {
    if (auto smaller = smaller_than(stream.size(), data, pool)) return std::move(*smaller);
  }
  return stream;
}

HostBuffer gzip(ByteView data, Compression compression, HostPool& pool) {
  constexpr std::array kLevels{0, 1, kSmallLevel};
  libdeflate_compressor* const coder = compressor(kLevels.at(static_cast<std::size_t>(compression)));
  HostBuffer file = pool.allocate(libdeflate_gzip_compress_bound(coder, data.size()));
  file.shrink(libdeflate_gzip_compress(coder, data.data(), data.size(), file.data(), file.size()));
  return file;
}

std::optional<HostBuffer> recompress_if_poor(ByteView stream, std::size_t data_bytes, HostPool& pool) {
  const bool has_grown = stream.size() > data_bytes;
  if (!has_grown && !is_repetitive(stream, data_bytes)) return std::nullopt;
  const HostBuffer data = pool.allocate(data_bytes);
  if (inflate(stream, {data_of(data), data_bytes}) != Inflated::exactly) {
    throw IoError("the device's encoder made a damaged stream");
  }
  if (has_grown) return compress_at(0, view_of(data), pool);
  return smaller_than(stream.size(), view_of(data), pool);
}

Inflated inflate(ByteView stream, std::span<std::uint8_t> data) {
  if (inflate_in_lanes(stream, data)) return Inflated::exactly;
  switch (libdeflate_zlib_decompress(decompressor(), stream.data(), stream.size(), data.data(), data.size(),
                                     nullptr)) {
    case LIBDEFLATE_SUCCESS:
      return Inflated::exactly;
    case LIBDEFLATE_SHORT_OUTPUT:
      return Inflated::too_short;
    case LIBDEFLATE_INSUFFICIENT_SPACE:
      return Inflated::too_long;
    default:
      return Inflated::damaged;
  }
}

std::optional<Bytes> inflate_up_to(ByteView stream, std::size_t max_bytes) {
  for (std::size_t room = 4 * stream.size() + 1024;; room *= 4) {
    Bytes data(std::min(room, max_bytes));
    std::size_t bytes = 0;
    const auto result = libdeflate_zlib_decompress(decompressor(), stream.data(), stream.size(), data.data(),
                                                   data.size(), &bytes);
    if (result == LIBDEFLATE_SUCCESS) {
      data.resize(bytes);
      return data;
    }
    if (result != LIBDEFLATE_INSUFFICIENT_SPACE || room >= max_bytes) return std::nullopt;
  }
}

std::uint32_t crc32_of(ByteView bytes, std::uint32_t so_far) {
  // libdeflate takes a null pointer as a request for the starting value.
  return bytes.empty() ? so_far : libdeflate_crc32(so_far, bytes.data(), bytes.size());
}

}  // namespace pipeline
