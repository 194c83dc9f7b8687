#pragma once

#include "cuda/codecs/inflate/records.h"
#include "cuda/codecs/phases/words.h"

namespace pipeline::inflating {

// Tries every bit of the one stream as the start of a dynamic block. A few in ten million pass by chance.
struct FindBlocksKernel {
  // Few, since a block stays until its last header is read, and keeps other streams' kernels waiting.
  static constexpr int kThreads = 64;
  static constexpr int kWordsInBlock = 1024;
  static constexpr std::uint32_t kMostCandidates = 256;

  struct Shared {
    std::uint8_t fill_of_three[512];  // The share of all codes, in 128ths, that three listed lengths take.
    std::uint32_t candidates[kMostCandidates];
    std::uint32_t count;
  };

  Records records;

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& shared) const {
    block.each_thread([&](int thread) {
      if (thread == 0) shared.count = 0;
      for (int three = thread; three < 512; three += kThreads)
        shared.fill_of_three[three] = fill_of(three & 7) + fill_of(three >> 3 & 7) + fill_of(three >> 6);
    });
    block.each_thread([&](int thread) {
      for (int word = thread; word < kWordsInBlock; word += kThreads)
        sift(block.index() * kWordsInBlock + word, shared);
    });
    block.each_thread([&](std::uint32_t thread) {
      for (std::uint32_t i = thread; i < shared.count && i < kMostCandidates; i += kThreads)
        confirm(shared.candidates[i]);
    });
  }

 private:
  PIPELINE_HD static int fill_of(int length) { return 128 >> length & 127; }

  // One bit in a thousand starts a header whose code for lengths is complete.
  PIPELINE_HD void sift(std::uint32_t word, Shared& shared) const {
    const InputWords& input = records.input;
    const std::uint64_t bits = std::uint64_t{input.word(word + 1)} << 32 | input.word(word);
    // Neither count of symbols may have its upper four bits all set.
    const std::uint64_t four_ones = bits & bits >> 1 & bits >> 2 & bits >> 3;
    auto starts = static_cast<std::uint32_t>(~bits >> 1 & bits >> 2 & ~four_ones >> 4 & ~four_ones >> 9);
    for (; starts != 0; starts &= starts - 1) {
      const std::uint32_t bit = 32 * word + lowest_set_bit(starts);
      const std::uint64_t listed = listed_lengths(input, bit);
      std::uint32_t filled = 0;
      PIPELINE_UNROLL
      for (int shift = 0; shift < 3 * LengthCode::kSymbolCount; shift += 9)
        filled += shared.fill_of_three[listed >> shift & 511];
      if (filled != 128) continue;
      if (const std::uint32_t slot = atomic_add(&shared.count, 1U); slot < kMostCandidates)
        shared.candidates[slot] = bit;
    }
  }

  PIPELINE_HD void confirm(std::uint32_t bit) const {
    const PackedStream& stream = records.streams[0];
    if (bit <= first_block_bit(stream) || bit >= last_block_end(stream)) return;
    if (read_dynamic_header(records.input, bit, [](std::uint32_t, std::uint32_t) {}) == 0) return;
    const std::uint32_t slot = atomic_add(&records.counts->found_starts, 1U);
    if (slot < records.start_capacity) records.found_starts[slot] = bit;
  }
};

}  // namespace pipeline::inflating
