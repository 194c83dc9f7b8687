#pragma once

// Each byte of the result first gets a cell, with its value or the index of the earlier cell that it repeats.

#include "cuda/codecs/checksums.h"
#include "cuda/codecs/inflate/span_decoder.h"
#include "cuda/codecs/phases/words.h"

namespace pipeline::inflating {

inline constexpr std::uint32_t kIsValue = 1U << 31;

// A block of threads takes one piece.
struct WriteCellsKernel {
  static constexpr int kThreads = kSpansInPiece;
  using Shared = SpanDecoder;

  Records records;
  std::uint32_t* cells;

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, SpanDecoder& decoder) const {
    if (block.index() >= records.counts->pieces) return;
    const Piece& piece = records.pieces[block.index()];
    const std::uint32_t stream = records.stream_of(piece.run);
    const std::uint32_t run_offset = records.runs[piece.run].offset;
    Verdict& verdict = records.verdicts[stream];
    if (run_offset == Run::kUnplaced || verdict.is_placed == 0) return;
    const std::uint32_t first_of_stream = records.streams[stream].data_offset;
    const std::uint32_t first = first_of_stream + run_offset + piece.offset;

    block.each_thread([&](int thread) {
      for (std::uint32_t i = thread; i < piece.stored_bytes; i += kThreads)
        cells[first + i] = kIsValue | records.input.byte(piece.first_bit / 8 + i);
    });
    if (piece.span_count == 0) return;

    block.each_thread([&](int thread) {
      for (int symbol = thread; symbol < kSymbols; symbol += kThreads)
        decoder.lengths.of[symbol] = piece.lengths.of[symbol];
    });
    decoder.build_tables(block);
    decoder.load_piece(block, records.input, piece.first_bit);
    block.each_thread([&](std::uint32_t thread) {
      if (thread >= piece.span_count) return;
      const Piece::Span span = piece.spans[thread];
      CellWriter writer = {cells, first_of_stream, first + span.offset, first + span.offset};
      decoder.decode(thread, span.first_bit, writer);
      writer.finish();
      if (writer.reached_too_far) atomic_or(&verdict.is_flawed, 1);
    });
  }

 private:
  // Each thread writes far from the others, so it stores four cells at once where it can.
  struct CellWriter {
    std::uint32_t* cells;
    std::uint32_t first_of_stream;
    std::uint32_t first;
    std::uint32_t at;
    Words<4> latest = {};
    bool reached_too_far = false;

    PIPELINE_HD void put(std::uint32_t cell) {
      latest = {{latest.at[1], latest.at[2], latest.at[3], cell}};
      if (at < (first + 3) / 4 * 4) {
        cells[at] = cell;
      } else if (at % 4 == 3) {
        store_words(cells + at - 3, latest);
      }
      ++at;
    }

    PIPELINE_HD void finish() {
      PIPELINE_UNROLL
      for (std::uint32_t back = 1; back < 4; ++back) {
        if (back <= at % 4 && back <= at - first) cells[at - back] = latest.at[4 - back];
      }
    }

    PIPELINE_HD void literal(std::uint32_t byte) { put(kIsValue | byte); }

    // A copy that overlaps itself points to before its start, which keeps the chains short.
    PIPELINE_HD void copy(std::uint32_t length, std::uint32_t distance) {
      reached_too_far = reached_too_far || distance > at - first_of_stream;
      const std::uint32_t source = at - distance;
      for (std::uint32_t i = 0, step = 0; i < length; ++i) {
        put(reached_too_far ? kIsValue : source + step);
        step = step + 1 == distance ? 0 : step + 1;
      }
    }
  };
};

// Follows each cell back to a value, and sums the bytes for the checksum.
struct ResolveCellsKernel {
  static constexpr int kThreads = 256;
  static constexpr int kCellsForThread = 16;
  static constexpr std::uint32_t kCellsInBlock = kThreads * kCellsForThread;

  struct Shared {
    std::uint32_t plain_sum;
    std::uint32_t weighted_sum;
  };

  Records records;
  std::uint32_t blocks_for_stream;
  std::uint32_t* cells;
  std::uint8_t* data;

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& shared) const {
    const PackedStream stream = records.streams[block.index() / blocks_for_stream];
    Verdict& verdict = records.verdicts[block.index() / blocks_for_stream];
    const std::uint32_t skipped = block.index() % blocks_for_stream * kCellsInBlock;
    if (skipped >= stream.data_bytes || verdict.is_placed == 0) return;
    const std::uint32_t left = stream.data_bytes - skipped;
    const std::uint32_t count = left < kCellsInBlock ? left : kCellsInBlock;
    const std::uint32_t first = stream.data_offset + skipped;

    block.first_thread([&] { shared = {}; });
    block.each_thread([&](std::uint32_t thread) {
      std::uint32_t own[kCellsForThread];  // Loaded together, so that the waits overlap.
      PIPELINE_UNROLL
      for (int turn = 0; turn < kCellsForThread; ++turn) {
        const std::uint32_t i = thread + turn * kThreads;
        own[turn] = i < count ? cells[first + i] : kIsValue;
      }
      Shared sums = {};
      PIPELINE_UNROLL
      for (int turn = 0; turn < kCellsForThread; ++turn) {
        const std::uint32_t i = thread + turn * kThreads;
        if (i >= count) continue;
        const std::uint8_t byte = resolve(first + i, own[turn]);
        data[first + i] = byte;
        sums.plain_sum += byte;
        sums.weighted_sum += byte * (count - i);
      }
      atomic_add(&shared.plain_sum, sums.plain_sum);
      atomic_add(&shared.weighted_sum, sums.weighted_sum);
    });
    block.first_thread([&] {
      const unsigned long long plain = shared.plain_sum;
      atomic_add(&verdict.plain_sum, plain);
      atomic_add(&verdict.weighted_sum, shared.weighted_sum + plain * ((left - count) % kAdlerModulus));
    });
  }

 private:
  // Each step is stored, so that threads which follow the same chain halve it for each other. Whatever they
  // read meanwhile, old or new, leads to the same value.
  PIPELINE_HD std::uint8_t resolve(std::uint32_t index, std::uint32_t cell) const {
    while (cell < kIsValue) {
      cell = load_fresh(&cells[cell]);
      store_fresh(&cells[index], cell);
    }
    return static_cast<std::uint8_t>(cell);
  }
};

}  // namespace pipeline::inflating
