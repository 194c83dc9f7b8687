#pragma once

#include "cuda/codecs/jpeg/synchronize.h"

namespace pipeline::device_jpeg {

// Reads each piece from its true entry, keeps the coefficients that are not zero, and notices all damage.
struct ReadCoefficients {
  static constexpr int kThreads = 128;
  using Shared = PieceReader<kThreads>;

  struct Sink {
    PIPELINE_HD bool has_room(const Cursor& cursor) const { return cursor.blocks < end_block; }

    PIPELINE_HD void take(const Cursor& cursor, Symbol symbol, int value, int component) {
      constexpr int kField = 1 << kDcFieldBits;
      if (cursor.coefficient == 1)
        value = static_cast<int>(cursor.dc_sums >> kDcFieldBits * component & (kField - 1)) - kField / 2;
      // No picture has a larger DC, and from this one no difference can leave the field.
      is_damaged |= value <= -kField / 4 || value >= kField / 4;
      if (cursor.coefficient <= kBlockSamples) {
        coefficients[cursor.blocks * kBlockSamples + cursor.coefficient - 1] =
            static_cast<std::int16_t>(value);
      } else {
        is_damaged |= symbol.advance() != Symbol::kEndOfBlock;
      }
    }

    std::int16_t* coefficients;
    std::uint32_t end_block;
    bool is_damaged = false;
  };

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& reader) const {
    const std::uint32_t first = block.index() * kThreads;
    block.each_thread([&](int thread) { reader.load<kThreads>(scan, first, thread); });
    block.each_thread([&](int thread) {
      if (first + thread < scan.piece_count && !read(reader, first + thread))
        atomic_or(findings.is_refused, 1);
    });
  }

  PIPELINE_HD bool read(const Shared& reader, std::uint32_t index) const {
    const Piece piece = scan.pieces[index];
    const Piece next = scan.pieces[index + 1];
    const std::uint32_t first_block = piece.interval * scan.interval_blocks;
    Cursor cursor = Cursor::at(findings.pieces[index].passage.entry, piece.begin);
    cursor.dc_sums = findings.tally_before(index) - findings.tally_before(piece.interval_start) + kDcBias;
    cursor.blocks = first_block + static_cast<std::uint32_t>(cursor.dc_sums >> kBlocksField);
    Sink sink = {coefficients, std::min(first_block + scan.interval_blocks, scan.blocks)};
    reader.read(scan, cursor, next.begin, sink);
    if (sink.is_damaged) return false;
    if (next.interval == piece.interval) return cursor.bit >= next.begin;
    // An interval's last block must end within its last byte.
    return cursor.blocks == sink.end_block && divide_up(cursor.bit, 8) == next.begin / 8;
  }

  Scan scan;
  Findings findings;
  std::int16_t* coefficients;  // Zeros so far. Blocks and coefficients are in the file's order.
};

}  // namespace pipeline::device_jpeg
