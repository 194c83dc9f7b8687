#pragma once

#include "cuda/codecs/inflate/span_decoder.h"

namespace pipeline::inflating {

// Finds where each span of a run starts, and how many bytes it gives. A block of threads takes one run.
struct MeasureRunsKernel {
  static constexpr int kThreads = kSpansInPiece;

  struct Shared {
    SpanDecoder decoder;
    SpanEnd ends[kThreads];
    std::uint32_t offsets[kThreads + 1];
    // Twice the first span that is not settled, plus 1, or twice the first that follows the block's end.
    std::uint32_t first_break;
    std::uint32_t header_end;
    std::uint32_t piece;

    PIPELINE_HD std::uint32_t span_count() const { return first_break / 2; }
  };

  Records records;

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& shared) const {
    const std::uint32_t index = block.index();
    if (index >= records.stream_count + records.found_count()) return;
    const PackedStream stream = records.streams[records.stream_of(index)];
    const std::uint32_t start = index < records.stream_count
                                    ? first_block_bit(stream)
                                    : records.found_starts[index - records.stream_count];

    Run run = {start, 0, Run::kBroken, Run::kUnplaced};
    bool meets_other_run = false;
    for (;;) {
      const std::uint32_t head = records.input.peek(run.end_bit);
      const auto type = static_cast<BlockType>(head >> 1 & 3);
      meets_other_run = type == BlockType::dynamic && run.end_bit != start && records.start_capacity != 0;
      if (meets_other_run || type == BlockType::reserved) break;
      const bool is_whole = type == BlockType::stored ? pass_stored(block, shared, stream, run)
                                                      : pass_coded(block, shared, stream, type, run);
      if (!is_whole) break;
      if ((head & 1) == 0) continue;
      run.next = Run::kLast;
      break;
    }
    block.first_thread([&] { records.runs[index] = run; });
    if (!meets_other_run) return;
    block.each_thread([&](int thread) {
      for (std::uint32_t found = thread; found < records.found_count(); found += kThreads) {
        if (records.found_starts[found] == run.end_bit)
          records.runs[index].next = records.stream_count + found;
      }
    });
  }

 private:
  struct ByteCounter {
    std::uint32_t bytes = 0;
    PIPELINE_HD void literal(std::uint32_t /*byte*/) { ++bytes; }
    PIPELINE_HD void copy(std::uint32_t length, std::uint32_t /*distance*/) { bytes += length; }
  };

  PIPELINE_HD static bool is_within(const PackedStream& stream, const Run& run) {
    return run.end_bit <= last_block_end(stream) && run.bytes <= stream.data_bytes;
  }

  // Null when there is no room. That also bounds the work of a stream that is full of false starts.
  template <typename Block>
  PIPELINE_PHASED Piece* add_piece(Block& block, Shared& shared, std::uint32_t offset,
                                   std::uint32_t first_bit, std::uint32_t stored_bytes) const {
    block.first_thread([&] {
      shared.piece = atomic_add(&records.counts->pieces, 1U);
      if (shared.piece >= records.piece_capacity) return;
      Piece& piece = records.pieces[shared.piece];
      piece.run = block.index();
      piece.offset = offset;
      piece.first_bit = first_bit;
      piece.stored_bytes = stored_bytes;
    });
    return shared.piece < records.piece_capacity ? &records.pieces[shared.piece] : nullptr;
  }

  // This and pass_coded() extend `run` by one block, and return whether it is whole.
  template <typename Block>
  PIPELINE_PHASED bool pass_stored(Block& block, Shared& shared, const PackedStream& stream, Run& run) const {
    const std::uint32_t first_bit = (run.end_bit + 3 + 7) / 8 * 8 + 32;
    const std::uint32_t length_twice = records.input.peek(first_bit - 32);
    const std::uint32_t bytes = low_bits(length_twice, 16);
    run.end_bit = first_bit + 8 * bytes;
    run.bytes += bytes;
    if (~length_twice >> 16 != bytes || !is_within(stream, run)) return false;
    // Even an empty one takes a piece, or a long row of them would keep the device for seconds.
    Piece* piece = add_piece(block, shared, run.bytes - bytes, first_bit, bytes);
    if (piece != nullptr) block.first_thread([&] { piece->span_count = 0; });
    return piece != nullptr;
  }

  template <typename Block>
  PIPELINE_PHASED bool pass_coded(Block& block, Shared& shared, const PackedStream& stream, BlockType type,
                                  Run& run) const {
    SpanDecoder& decoder = shared.decoder;
    block.each_thread([&](int thread) {
      for (int symbol = thread; symbol < kSymbols; symbol += kThreads)
        decoder.lengths.of[symbol] = type == BlockType::fixed ? fixed_code_length(symbol) : 0;
    });
    block.first_thread([&] {
      const auto note = [&](std::uint32_t symbol, std::uint32_t length) {
        decoder.lengths.of[symbol] = length;
      };
      shared.header_end =
          type == BlockType::fixed ? run.end_bit + 3 : read_dynamic_header(records.input, run.end_bit, note);
    });
    run.end_bit = shared.header_end;
    if (run.end_bit == 0) return false;
    decoder.build_tables(block);

    for (Stop stop = Stop::end_of_span; stop != Stop::end_of_block;) {
      Piece* piece = add_piece(block, shared, run.bytes, run.end_bit, 0);
      if (piece == nullptr) return false;
      measure_piece(block, shared, run.end_bit, *piece);
      const SpanEnd end = shared.ends[shared.span_count() - 1];
      stop = end.stop;
      run.end_bit = end.bit;
      run.bytes += shared.offsets[shared.span_count()];
      if (stop == Stop::no_code || !is_within(stream, run)) return false;
    }
    return true;
  }

  // Each thread guesses that a symbol starts with its span, and decodes again whenever the span before it
  // ends elsewhere. Huffman codes soon fall into step, so two or three turns usually settle all. Each turn
  // settles at least one more.
  template <typename Block>
  PIPELINE_PHASED void measure_piece(Block& block, Shared& shared, std::uint32_t first_bit,
                                     Piece& piece) const {
    struct Guess {
      std::uint32_t bit;
      bool is_new;
    };
    SpanDecoder& decoder = shared.decoder;
    decoder.load_piece(block, records.input, first_bit);
    auto guesses = block.template per_thread<Guess>();
    block.each_thread([&](int thread) {
      guesses[thread] = {thread == 0 ? first_bit : decoder.start_of_span(thread), true};
    });
    do {
      block.each_thread([&](int thread) {
        if (thread == 0) shared.first_break = 2 * kThreads;
        if (!guesses[thread].is_new) return;
        ByteCounter counter;
        shared.ends[thread] = decoder.decode(thread, guesses[thread].bit, counter);
        shared.offsets[thread] = counter.bytes;
      });
      block.each_thread([&](int thread) {
        Guess& guess = guesses[thread];
        const SpanEnd before = thread == 0 ? SpanEnd{first_bit, Stop::end_of_span} : shared.ends[thread - 1];
        const bool follows_stop = before.stop != Stop::end_of_span;
        guess.is_new = !follows_stop && before.bit != guess.bit;
        if (guess.is_new) guess.bit = before.bit;
        if (guess.is_new || follows_stop)
          atomic_min(&shared.first_break, 2 * thread + (guess.is_new ? 1 : 0));
      });
    } while (shared.first_break % 2 == 1);

    exclusive_sums<kThreads>(block, shared.offsets);
    block.each_thread([&](int thread) {
      if (thread == 0) piece.span_count = shared.span_count();
      piece.spans[thread] = {guesses[thread].bit, shared.offsets[thread]};
      for (int symbol = thread; symbol < kSymbols; symbol += kThreads)
        piece.lengths.of[symbol] = decoder.lengths.of[symbol];
    });
  }
};

// Follows each stream from run to run, which passes the false starts by. A thread takes one stream.
struct PlaceRunsKernel {
  static constexpr int kThreads = 32;
  using Shared = NothingShared;

  Records records;

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& /*shared*/) const {
    block.each_thread([&](int thread) {
      const std::uint32_t index = block.index() * kThreads + thread;
      if (index < records.stream_count) place(index);
    });
  }

 private:
  PIPELINE_HD void place(std::uint32_t index) const {
    const std::uint32_t wanted = records.streams[index].data_bytes;
    std::uint32_t offset = 0;
    Run run = {.next = index};
    while (run.next != Run::kLast) {
      if (run.next == Run::kBroken || offset > wanted) return;
      Run& next = records.runs[run.next];
      run = next;
      next.offset = offset;
      offset += run.bytes;
    }
    Verdict& verdict = records.verdicts[index];
    verdict.is_placed = offset == wanted ? 1 : 0;
    for (std::uint32_t i = 0; i < 4; ++i)
      verdict.stated_adler = verdict.stated_adler << 8 | records.input.byte((run.end_bit + 7) / 8 + i);
  }
};

}  // namespace pipeline::inflating
