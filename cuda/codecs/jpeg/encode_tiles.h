#pragma once

#include "cuda/codecs/jpeg/dct.h"
#include "cuda/codecs/jpeg/encoder_tables.h"
#include "cuda/codecs/jpeg/sample_units.h"

// From pixels to Huffman codes in one kernel. A tile is a run of coded units, and gets a string of bits of
// its own.
namespace pipeline::device_jpeg {

// One for each thread. The first are those of the unit before the tile, which is needed for its DC values.
inline constexpr int kTileBlocks = 192;
// A block has at most a DC symbol of 23 bits and 63 others of 26, which leaves room for a word to read ahead.
inline constexpr std::size_t kTileWords = kTileBlocks * 52;

struct Tile {
  std::uint32_t bits;
  std::uint32_t lent_bits;  // Its first few, which fill the last byte of the tile before.
  std::uint32_t stuffed_bytes;
};

inline std::uint32_t tile_count(const Layout& layout) {
  return divide_up(layout.units(), kTileBlocks / layout.unit_blocks() - 1);
}

// Puts bits into zeroed words, of which it may share the first and the last with other threads.
class BitWriter {
 public:
  PIPELINE_HD BitWriter(std::uint32_t* words, std::uint32_t bit)
      : next_(words + bit / 32), count_(bit % 32) {}

  PIPELINE_HD void put(std::uint32_t bits, std::uint32_t count) {
    pending_ = pending_ << count | bits;
    count_ += count;
    if (count_ < 32) return;
    count_ -= 32;
    atomic_or(next_++, static_cast<std::uint32_t>(pending_ >> count_));
  }

  PIPELINE_HD void finish() {
    if (count_ != 0) atomic_or(next_, static_cast<std::uint32_t>(pending_ << (32 - count_)));
  }

 private:
  std::uint32_t* next_;
  std::uint32_t count_;
  std::uint64_t pending_ = 0;
};

struct BitCounter {
  PIPELINE_HD void put(std::uint32_t /*bits*/, std::uint32_t count) { total += count; }

  std::uint32_t total = 0;
};

template <int kChannels, int kAcross, int kDown>
struct EncodeTiles {
  using Sampler = UnitSampler<kChannels, kAcross, kDown>;
  static constexpr int kThreads = kTileBlocks;
  static constexpr int kUnitBlocks = Sampler::kUnitBlocks;
  static constexpr int kUnits = kThreads / kUnitBlocks;
  static constexpr std::int16_t kDummy = INT16_MIN;  // In place of a DC value.
  static_assert(kThreads % kUnitBlocks == 0);

  struct Shared {
    EncoderTables tables;
    BlockSamples samples[kThreads];
    std::int16_t coefficients[kBlockSamples][kThreads];  // In zigzag order.
    std::uint32_t bits[kThreads + 1];
  };

  struct Own {
    std::uint64_t nonzero_ac;  // A bit for each coefficient.
    int dc_difference;
  };

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& shared) const {
    // Before the first tile it wraps round, and is as absent as the units after the last.
    const std::uint32_t unit_before = block.index() * (kUnits - 1) - 1;
    const auto exists = [&](int unit) { return unit_before + unit < sampler.layout.units(); };
    const auto is_coded = [&](int thread) { return thread >= kUnitBlocks && exists(thread / kUnitBlocks); };
    auto own = block.template per_thread<Own>();

    block.each_thread([&](int thread) {
      copy_tables(shared.tables, thread);
      for (int patch = thread; patch < 8 * kUnits * kAcross; patch += kThreads) {
        const int unit = patch / kAcross % kUnits;
        if (exists(unit)) {
          sampler.sample(unit_before + unit, patch % kAcross, patch / (kUnits * kAcross),
                         &shared.samples[unit * kUnitBlocks]);
        }
      }
    });
    block.each_thread([&](int thread) {
      if (!exists(thread / kUnitBlocks)) {
        shared.coefficients[0][thread] = 0;
      } else if (sampler.is_dummy(unit_before + thread / kUnitBlocks, thread % kUnitBlocks)) {
        shared.coefficients[0][thread] = kDummy;
      } else {
        own[thread].nonzero_ac = transform(shared, thread);
      }
    });
    block.each_thread([&](int thread) {
      if (is_coded(thread)) own[thread].dc_difference = dc_difference(shared.coefficients[0], thread);
    });
    if (symbol_counts != nullptr) return count_symbols(block, shared, own, is_coded);

    block.each_thread([&](int thread) {
      BitCounter counter;
      if (is_coded(thread)) code_block(shared, thread, own[thread], counter);
      shared.bits[thread] = counter.total;
    });
    exclusive_sums<kThreads>(block, shared.bits);

    std::uint32_t* tile_words = words + block.index() * kTileWords;
    block.each_thread([&](int thread) {
      const std::uint32_t bits = shared.bits[kThreads];
      for (std::uint32_t i = thread; i < bits / 32 + 2; i += kThreads) tile_words[i] = 0;
      if (thread == 0) tiles[block.index()].bits = bits;
    });
    block.each_thread([&](int thread) {
      if (!is_coded(thread)) return;
      BitWriter writer(tile_words, shared.bits[thread]);
      code_block(shared, thread, own[thread], writer);
      writer.finish();
    });
  }

  // The tile's counts take the place of the codes.
  template <typename Block, typename Owns, typename IsCoded>
  PIPELINE_PHASED void count_symbols(Block& block, Shared& shared, Owns& own, const IsCoded& is_coded) const {
    static_assert(std::tuple_size_v<SymbolWords> <= kThreads);
    const auto for_each_count = [&](const auto& work) {
      block.each_thread([&](unsigned thread) {
        for (int i = 0; i < 2 && thread < std::tuple_size_v<SymbolWords>; ++i)
          work(shared.tables[i].codes[thread], symbol_counts[i][thread]);
      });
    };
    for_each_count([](std::uint32_t& count, std::uint32_t& /*total*/) { count = 0; });
    block.each_thread([&](int thread) {
      if (!is_coded(thread)) return;
      SymbolWords& counts = shared.tables[is_luma(thread) ? 0 : 1].codes;
      for_each_symbol(shared, thread, own[thread],
                      [&](int index, int /*value*/, int /*value_bits*/) { atomic_add(&counts[index], 1U); });
    });
    for_each_count([](std::uint32_t& count, std::uint32_t& total) {
      if (count != 0) atomic_add(&total, count);
    });
  }

  PIPELINE_HD void copy_tables(EncoderTables& to, unsigned thread) const {
    for (std::size_t i = 0; i < to.size(); ++i) {
      if (thread < kBlockSamples) to[i].quantizers[thread] = (*tables)[i].quantizers[thread];
      for (std::size_t at = thread; at < to[i].codes.size(); at += kThreads)
        to[i].codes[at] = (*tables)[i].codes[at];
    }
  }

  static PIPELINE_HD bool is_luma(int thread) { return thread % kUnitBlocks < Sampler::kLumaBlocks; }

  // Returns Own::nonzero_ac.
  static PIPELINE_HD std::uint64_t transform(Shared& shared, int thread) {
    int values[kBlockSamples];
    PIPELINE_UNROLL
    for (int row = 0; row < 8; ++row) {
      const Words<2> bytes = shared.samples[thread][row];
      PIPELINE_UNROLL
      for (int i = 0; i < 8; ++i) values[8 * row + i] = byte_of(bytes.at, i) - 128;
    }
    forward_dct(values);
    constexpr auto kOrder = zigzag_order();
    const ComponentTables& own_tables = shared.tables[is_luma(thread) ? 0 : 1];
    std::uint64_t nonzero_ac = 0;
    PIPELINE_UNROLL
    for (int i = 0; i < kBlockSamples; ++i) {
      const int value = own_tables.quantizers[i](values[kOrder[i]]);
      shared.coefficients[i][thread] = static_cast<std::int16_t>(value);
      if (i > 0 && value != 0) nonzero_ac |= std::uint64_t{1} << i;
    }
    return nonzero_ac;
  }

  // A dummy repeats the DC value before it. No unit begins with one.
  static PIPELINE_HD int dc_difference(const std::int16_t* dc, int thread) {
    if (dc[thread] == kDummy) return 0;
    int before = thread - kUnitBlocks;
    if (is_luma(thread)) before = thread % kUnitBlocks == 0 ? thread - kChannels : thread - 1;
    while (dc[before] == kDummy) --before;
    return dc[thread] - dc[before];
  }

  template <typename Out>
  static PIPELINE_HD void code_block(const Shared& shared, int thread, const Own& own, Out& out) {
    constexpr int kLengthBits = ComponentTables::kLengthBits;
    const auto& codes = shared.tables[is_luma(thread) ? 0 : 1].codes;
    for_each_symbol(shared, thread, own, [&](int index, int value, int value_bits) {
      const std::uint32_t stored = (value < 0 ? value - 1 : value) & ((1 << value_bits) - 1);
      out.put(codes[index] >> kLengthBits << value_bits | stored,
              codes[index] % (1 << kLengthBits) + value_bits);
    });
  }

  template <typename Put>
  static PIPELINE_HD void for_each_symbol(const Shared& shared, int thread, const Own& own, const Put& put) {
    const auto width_of = [](int value) { return width_in_bits(value < 0 ? -value : value); };
    const int dc_bits = width_of(own.dc_difference);
    put(ComponentTables::dc_index(dc_bits), own.dc_difference, dc_bits);
    int last = 0;
    for (std::uint64_t left = own.nonzero_ac; left != 0; left &= left - 1) {
      const int at = lowest_set_bit(left);
      int zeros = at - last - 1;
      PIPELINE_NO_UNROLL
      for (; zeros >= 16; zeros -= 16) put(ComponentTables::ac_index(15, 0), 0, 0);
      const int value = shared.coefficients[at][thread];
      put(ComponentTables::ac_index(zeros, width_of(value)), value, width_of(value));
      last = at;
    }
    if (last != kBlockSamples - 1) put(ComponentTables::ac_index(0, 0), 0, 0);  // The end of the block.
  }

  Sampler sampler;
  SymbolWords* symbol_counts;  // If given, two of them. The kernel then only adds to these.
  std::uint32_t* words;        // kTileWords for each tile, with the first bit at the top.
  Tile* tiles;
  const EncoderTables* tables;
};

}  // namespace pipeline::device_jpeg
