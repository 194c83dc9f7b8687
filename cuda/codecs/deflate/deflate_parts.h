#pragma once

#include "cuda/codecs/checksums.h"
#include "cuda/codecs/deflate/block_codes.h"
#include "cuda/codecs/phases/word_reader.h"

namespace pipeline::device_deflate {

// Data that becomes one deflate block, and refers to nothing before it.
struct Part {
  std::uint32_t data_offset;
  std::uint32_t data_bytes;
  std::uint32_t is_last;  // Of its stream. Any other ends with the first byte of an empty stored block.
};

struct CodedPart {
  std::uint32_t first_word;  // Parts take their room in the order in which they get ready.
  std::uint32_t bytes;
  AdlerSums adler;
};

// A block takes one part, and a thread one piece of it. No copy reaches past the end of its piece.
struct DeflatePartsKernel {
  static constexpr int kThreads = 512;
  static constexpr std::uint32_t kPieceBytes = 256;
  static constexpr std::uint32_t kMostPartBytes = kThreads * kPieceBytes;
  static constexpr int kHashBits = 13;
  static_assert(kMostPartBytes / 32 <= 1 << kHashBits);

  struct Shared {
    std::uint32_t seen[1 << kHashBits];  // By the hash of four bytes: a position, and more bits of the hash.
    BlockCodes codes;
    std::uint32_t offsets[kThreads + 1];
    std::uint32_t plain_sum;
    std::uint32_t weighted_sum;
    std::uint32_t first_word;
  };

  const Part* parts;
  const std::uint8_t* all_data;
  // One for each byte: the distance to a likely repeat. Where a copy is chosen, its distance and its length.
  std::uint16_t* all_choices;
  CodedPart* coded;
  std::uint32_t* words_taken;
  std::uint32_t* words;  // Zeros. A part that finds no room is left out.
  std::uint32_t word_capacity;

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& shared) const {
    const Part part = parts[block.index()];
    const Text text = {all_data + part.data_offset, all_choices + part.data_offset, part.data_bytes,
                       shared.seen};
    BlockCodes& codes = shared.codes;
    find_candidates(block, shared, text);
    // A code for the bytes alone tells what a copy would save.
    codes.literals.build(block);
    block.each_thread([&](int thread) { codes.clear_weights(thread); });
    block.each_thread([&](int thread) { choose_copies(text, thread, codes); });
    codes.build(block);

    block.each_thread([&](int thread) {
      BitCounter counter;
      put_piece(text, thread, codes, part.is_last != 0, counter);
      shared.offsets[thread] = counter.bits;
    });
    exclusive_sums<kThreads>(block, shared.offsets);
    const std::uint32_t bits = shared.offsets[kThreads];
    const std::uint32_t word_count = (bits + 31) / 32;
    block.first_thread([&] {
      shared.first_word = atomic_add(words_taken, word_count);
      coded[block.index()] = {shared.first_word, (bits + 7) / 8, {shared.plain_sum, shared.weighted_sum}};
    });
    if (shared.first_word + word_count > word_capacity) return;
    block.each_thread([&](int thread) {
      BitWriter writer = {words + shared.first_word + shared.offsets[thread] / 32,
                          shared.offsets[thread] % 32};
      put_piece(text, thread, codes, part.is_last != 0, writer);
      writer.finish();
    });
  }

 private:
  static constexpr std::uint32_t kWindow = 32768;
  static constexpr int kTagBits = 14;
  static constexpr std::uint32_t kTurnBits = kMostPartBytes - kThreads;  // Of a position.
  // Guesses, since the codes are not yet known: the bits of a copy's two symbols.
  static constexpr int kRunBits = 8;
  static constexpr int kCopyBits = 10;

  struct Text {
    const std::uint8_t* data;
    std::uint16_t* choices;
    std::uint32_t bytes;
    std::uint32_t* copy_marks;  // A bit for each byte that starts a copy. They take the hash table's place.

    PIPELINE_HD std::uint32_t& marks_at(std::uint32_t at) const {
      return copy_marks[at % kPieceBytes / 32 * kThreads + at / kPieceBytes];
    }

    PIPELINE_HD std::uint32_t piece_end(int piece) const {
      return std::min((piece + 1) * kPieceBytes, bytes);
    }
  };

  struct BitCounter {
    std::uint32_t bits = 0;
    PIPELINE_HD void put(Bits more) { bits += more.count; }
  };

  // It shares its first and last words with its neighbours.
  struct BitWriter {
    std::uint32_t* word;
    std::uint32_t pending_bits;
    std::uint64_t pending = 0;

    PIPELINE_HD void put(Bits bits) {
      pending |= std::uint64_t{bits.value} << pending_bits;
      pending_bits += bits.count;
      if (pending_bits < 32) return;
      atomic_or(word++, static_cast<std::uint32_t>(pending));
      pending >>= 32;
      pending_bits -= 32;
    }
    PIPELINE_HD void finish() {
      if (pending != 0) atomic_or(word, static_cast<std::uint32_t>(pending));
    }
  };

  // An entry of the table. The least comes from the latest turn, and from its first thread with that hash.
  PIPELINE_HD static std::uint32_t entry_for(std::uint32_t at, std::uint32_t hash) {
    return (at ^ kTurnBits) << kTagBits | inflating::low_bits(hash, kTagBits);
  }

  // How far back the table has seen this hash; 0 for not within reach.
  PIPELINE_HD static std::uint32_t distance_to(const Shared& shared, std::uint32_t at, std::uint32_t hash) {
    const std::uint32_t entry = shared.seen[hash >> kTagBits];
    const std::uint32_t distance = at - (entry >> kTagBits ^ kTurnBits);
    return inflating::low_bits(entry ^ hash, kTagBits) == 0 && distance <= kWindow ? distance : 0;
  }

  // Gives each byte the distance to an earlier place with the same four bytes, in a way that does not depend
  // on the order of the threads. It also counts and sums the bytes.
  template <typename Block>
  PIPELINE_PHASED static void find_candidates(Block& block, Shared& shared, const Text& text) {
    struct Progress {
      std::uint32_t hash;
      std::uint32_t distance;  // To an earlier turn.
      AdlerSums sums;
    };
    auto progress = block.template per_thread<Progress>();
    block.each_thread([&](int thread) {
      for (int slot = thread; slot < 1 << kHashBits; slot += kThreads) shared.seen[slot] = UINT32_MAX;
      shared.codes.clear_weights(thread);
      if (thread == 0) shared.plain_sum = shared.weighted_sum = 0;
    });
    const std::uint32_t turns = (text.bytes + kThreads - 1) / kThreads;
    block.in_steps(2 * turns + 1, [&](int thread, int step) {
      const std::uint32_t at = step / 2 * kThreads + thread;
      Progress& own = progress[thread];
      if (step % 2 == 1) {
        if (at < text.bytes) atomic_min(&shared.seen[own.hash >> kTagBits], entry_for(at, own.hash));
        return;
      }
      if (const std::uint32_t before = at - kThreads; before < text.bytes) {
        const std::uint32_t within_turn = distance_to(shared, before, own.hash);
        text.choices[before] = within_turn != 0 ? within_turn : own.distance;
      }
      if (at >= text.bytes) return;
      std::uint32_t four = 0;
      PIPELINE_UNROLL
      for (std::uint32_t i = 0; i < 4; ++i) four |= (at + i < text.bytes ? text.data[at + i] : 0U) << 8 * i;
      own.hash = four * 0x9e3779b1 >> (32 - kHashBits - kTagBits);
      own.distance = distance_to(shared, at, own.hash);
      const std::uint32_t byte = four & 0xff;
      atomic_add(&shared.codes.literals.weights[byte], 1U);
      own.sums.plain += byte;
      own.sums.weighted += byte * (text.bytes - at);
    });
    block.each_thread([&](int thread) {
      atomic_add(&shared.plain_sum, static_cast<std::uint32_t>(progress[thread].sums.plain));
      atomic_add(&shared.weighted_sum,
                 static_cast<std::uint32_t>(progress[thread].sums.weighted % kAdlerModulus));
    });
  }

  struct Copy {
    std::uint32_t distance;
    std::uint32_t length;
    int saved_bits;
  };

  PIPELINE_HD static Copy try_copy(const Text& text, std::uint32_t at, std::uint32_t end,
                                   std::uint32_t distance, int symbol_bits, const BlockCodes& codes) {
    if (distance == 0 || distance > at) return {};
    std::uint32_t to = at;
    std::uint32_t as_literals = 0;
    for (; to < end && text.data[to] == text.data[to - distance]; ++to)
      as_literals += codes.literals.length(text.data[to]);
    if (to - at < 3) return {};
    const std::uint32_t extra = spell_length(to - at).extra.count + spell_distance(distance).extra.count;
    return {distance, to - at, static_cast<int>(as_literals - extra) - symbol_bits};
  }

  // On noisy data most short copies cost more than their literals, so each must earn its place.
  PIPELINE_HD static void choose_copies(const Text& text, int piece, BlockCodes& codes) {
    const std::uint32_t end = text.piece_end(piece);
    std::uint32_t at = piece * kPieceBytes;
    for (std::uint32_t step = 0; step < kPieceBytes; step += 32) text.marks_at(at + step) = 0;
    WordReader data(text.data, text.bytes);
    WordReader<std::uint16_t> candidates(text.choices, text.bytes);
    int before = at > 0 && at < end ? text.data[at - 1] : -1;
    while (at < end) {
      const int byte = data[at];
      const Copy run = try_copy(text, at, end, byte == before ? 1 : 0, kRunBits, codes);
      const Copy far = try_copy(text, at, end, candidates[at], kCopyBits, codes);
      const Copy best = far.saved_bits > run.saved_bits ? far : run;
      before = best.saved_bits > 0 ? data[at + best.length - 1] : byte;
      if (best.saved_bits <= 0) {
        atomic_add(&codes.literals.weights[byte], 1U);
        ++at;
        continue;
      }
      text.marks_at(at) |= 1U << at % 32;
      text.choices[at] = best.distance;
      text.choices[at + 1] = best.length;
      atomic_add(&codes.literals.weights[spell_length(best.length).symbol], 1U);
      atomic_add(&codes.distances.weights[spell_distance(best.distance).symbol], 1U);
      at += best.length;
    }
  }

  template <typename Sink>
  PIPELINE_HD static void put_piece(const Text& text, int piece, const BlockCodes& codes, bool is_last,
                                    Sink& sink) {
    if (piece == 0) codes.put_header(is_last, sink);
    WordReader data(text.data, text.bytes);
    for (std::uint32_t at = piece * kPieceBytes; at < text.piece_end(piece);) {
      if ((text.marks_at(at) >> at % 32 & 1) == 0) {
        sink.put(codes.literals.bits(data[at++]));
        continue;
      }
      const std::uint32_t distance = text.choices[at];
      const std::uint32_t length = text.choices[at + 1];
      BlockCodes::put(codes.literals, spell_length(length), sink);
      BlockCodes::put(codes.distances, spell_distance(distance), sink);
      at += length;
    }
    if (piece != kThreads - 1) return;
    sink.put(codes.literals.bits(kEndOfBlock));
    if (!is_last) sink.put({0, 3});
  }
};

}  // namespace pipeline::device_deflate
