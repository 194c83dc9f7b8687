#pragma once

#include "cuda/codecs/jpeg/encode_tiles.h"

// Joins the tiles' bits into a scan's bytes, with a zero stuffed in after each 0xff. A block of threads takes
// the bytes that begin in one tile, and finds its place by summing over the tiles before.
namespace pipeline::device_jpeg {

inline constexpr int kJoinThreads = 256;

struct TileStrings {
  const std::uint32_t* words;
  Tile* tiles;
  std::uint32_t count;
};

// One thread's run of a tile's bytes.
class ByteRun {
 public:
  PIPELINE_HD ByteRun(const TileStrings& strings, std::uint32_t tile, std::uint32_t lent_bits, int thread)
      : words_(strings.words + tile * kTileWords), bits_(strings.tiles[tile].bits) {
    const std::uint32_t run_bits = 8 * divide_up(bits_, 8 * kJoinThreads);
    begin_ = lent_bits + thread * run_bits;
    end_ = std::min(begin_ + run_bits, bits_);
    // Ones fill the scan's last byte, and the last tile may be shorter than a byte.
    if (tile + 1 < strings.count)
      following_ = words_[kTileWords] | UINT32_MAX >> std::min(strings.tiles[tile + 1].bits, 8U);
  }

  template <typename Visit>
  PIPELINE_HD void for_each_stuffed(const Visit& visit) const {
    for (std::uint32_t bit = begin_; bit < end_; bit += 8) {
      std::uint32_t window = bits_from(words_[bit / 32], words_[bit / 32 + 1], bit);
      if (bits_ - bit < 8) window |= following_ >> (bits_ - bit);
      visit(static_cast<std::uint8_t>(window >> 24));
      if (window >> 24 == 0xff) visit(std::uint8_t{0});
    }
  }

  PIPELINE_HD std::uint32_t stuffed_bytes() const {
    std::uint32_t count = 0;
    for_each_stuffed([&](std::uint8_t /*byte*/) { ++count; });
    return count;
  }

 private:
  const std::uint32_t* words_;
  std::uint32_t bits_;
  std::uint32_t begin_;
  std::uint32_t end_;
  std::uint32_t following_ = UINT32_MAX;
};

struct JoinSums {
  std::uint64_t values[kJoinThreads + 1];
};

// Leaves in `sums` what the threads before each gave, and returns the total.
template <typename Block, typename Value>
PIPELINE_PHASED std::uint64_t sum_over_threads(Block& block, JoinSums& sums, const Value& value) {
  block.each_thread([&](int thread) { sums.values[thread] = value(thread); });
  exclusive_sums<kJoinThreads>(block, sums.values);
  return sums.values[kJoinThreads];
}

template <typename Block, typename Value>
PIPELINE_PHASED std::uint64_t sum_over_earlier_tiles(Block& block, JoinSums& sums, const Value& value) {
  return sum_over_threads(block, sums, [&](int thread) {
    std::uint64_t sum = 0;
    for (std::uint32_t tile = thread; tile < block.index(); tile += kJoinThreads) sum += value(tile);
    return sum;
  });
}

struct MeasureTiles {
  static constexpr int kThreads = kJoinThreads;
  using Shared = JoinSums;

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& sums) const {
    const std::uint64_t first_bit =
        sum_over_earlier_tiles(block, sums, [&](std::uint32_t tile) { return strings.tiles[tile].bits; });
    const std::uint32_t lent_bits = (8 - first_bit % 8) % 8;
    const std::uint64_t bytes = sum_over_threads(block, sums, [&](int thread) {
      return ByteRun(strings, block.index(), lent_bits, thread).stuffed_bytes();
    });
    block.first_thread([&] {
      strings.tiles[block.index()].lent_bits = lent_bits;
      strings.tiles[block.index()].stuffed_bytes = static_cast<std::uint32_t>(bytes);
    });
  }

  TileStrings strings;
};

// Tells the scan's size in any case, and writes the tiles that there is room for.
struct WriteScan {
  static constexpr int kThreads = kJoinThreads;
  using Shared = JoinSums;

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& sums) const {
    const Tile own = strings.tiles[block.index()];
    const std::uint64_t first_byte = sum_over_earlier_tiles(
        block, sums, [&](std::uint32_t tile) { return strings.tiles[tile].stuffed_bytes; });
    const std::uint64_t end = first_byte + own.stuffed_bytes;
    if (block.index() + 1 == strings.count) block.first_thread([&] { *size = end; });
    if (end > room) return;
    const auto run_of = [&](int thread) { return ByteRun(strings, block.index(), own.lent_bits, thread); };
    sum_over_threads(block, sums, [&](int thread) { return run_of(thread).stuffed_bytes(); });
    block.each_thread([&](int thread) {
      std::uint8_t* next = bytes + first_byte + sums.values[thread];
      run_of(thread).for_each_stuffed([&](std::uint8_t byte) { *next++ = byte; });
    });
  }

  TileStrings strings;
  std::uint64_t* size;
  std::uint8_t* bytes;
  std::uint64_t room;
};

}  // namespace pipeline::device_jpeg
