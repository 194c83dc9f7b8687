#pragma once

// What the kernels of inflate.h leave for each other. Positions in the input are counted in bits.

#include <cstdint>

#include "runner/formats/deflate/block_format.h"
#include "runner/frame/row_blocks.h"

namespace pipeline::inflating {

inline constexpr std::uint32_t kZlibHeaderBits = 16;

// A thread decodes a span. Its words are odd in number, so that neighbours read different banks.
inline constexpr int kSpanWords = 13;
inline constexpr int kSpanBits = 32 * kSpanWords;
inline constexpr int kSpansInPiece = 256;

// Blocks that follow each other, from a place where one may start.
struct Run {
  static constexpr std::uint32_t kLast = UINT32_MAX;        // As `next`: it holds the stream's last block.
  static constexpr std::uint32_t kBroken = UINT32_MAX - 1;  // As `next`: nothing valid follows.
  static constexpr std::uint32_t kUnplaced = UINT32_MAX;    // As `offset`: it was a false start.

  std::uint32_t end_bit;
  std::uint32_t bytes;
  std::uint32_t next;
  std::uint32_t offset;  // In its stream's data.
};

// As much of one block as the threads decode at once, or a whole stored block.
struct Piece {
  struct Span {
    std::uint32_t first_bit;
    std::uint32_t offset;  // In the piece's data.
  };

  std::uint32_t run;
  std::uint32_t offset;  // In the run's data.
  std::uint32_t first_bit;
  std::uint32_t stored_bytes;  // 0 for a coded block, which has the members below.
  std::uint32_t span_count;
  CodeLengths lengths;
  Span spans[kSpansInPiece];
};

// Of one stream. It starts as zeros.
struct Verdict {
  unsigned long long plain_sum;  // As in AdlerSums.
  unsigned long long weighted_sum;
  std::uint32_t stated_adler;
  std::uint32_t is_placed;  // Its runs join up, and give just the bytes that are wanted.
  std::uint32_t is_flawed;
};

// Either count may pass its capacity. What did not fit is missing, and so its stream is not placed.
struct Counts {
  std::uint32_t found_starts;
  std::uint32_t pieces;
};

// Run i begins stream i. Any further runs are those of `found_starts`, in the one stream that there then is.
struct Records {
  InputWords input;
  const PackedStream* streams;
  std::uint32_t stream_count;
  Verdict* verdicts;
  Counts* counts;
  std::uint32_t* found_starts;
  std::uint32_t start_capacity;  // 0 without a search.
  Run* runs;
  Piece* pieces;
  std::uint32_t piece_capacity;

  PIPELINE_HD std::uint32_t found_count() const { return std::min(counts->found_starts, start_capacity); }
  PIPELINE_HD std::uint32_t stream_of(std::uint32_t run) const { return run < stream_count ? run : 0; }
};

PIPELINE_HD std::uint32_t first_block_bit(const PackedStream& stream) {
  return 8 * stream.offset + kZlibHeaderBits;
}

// Where the checksum starts at the latest.
PIPELINE_HD std::uint32_t last_block_end(const PackedStream& stream) {
  return 8 * (stream.offset + stream.bytes - 4);
}

}  // namespace pipeline::inflating
