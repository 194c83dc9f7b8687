// A block's values are sorted once. A window is then a set of ranks, one bit each, in which a step changes
// one row or column and the middle moves only a little.

#include "stages/rank/sliding_median.h"

#include <array>
#include <bit>
#include <numeric>
#include <vector>

namespace pipeline {
namespace {

struct Entry {
  std::uint32_t key;  // Ordered as the float is.
  std::uint32_t place;
};

std::uint32_t key_of(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return (bits >> 31) != 0 ? ~bits : bits | 0x80000000U;
}

void radix_sort(std::vector<Entry>& entries) {
  constexpr int kDigit = 11;
  std::vector<Entry> sorted(entries.size());
  for (int shift = 0; shift < 32; shift += kDigit) {
    std::array<std::uint32_t, 1 << kDigit> starts{};
    const auto digit = [&](const Entry& entry) { return (entry.key >> shift) % starts.size(); };
    for (const Entry& entry : entries) ++starts[digit(entry)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const Entry& entry : entries) sorted[starts[digit(entry)]++] = entry;
    entries.swap(sorted);
  }
}

class RankSet {
 public:
  explicit RankSet(std::size_t ranks) : words_(ranks / 64 + 1) {}

  // Adds (1) or removes (-1) a rank; a negative one is a place outside the image.
  void change(std::int32_t rank, int direction) {
    if (rank < 0) return;
    words_[rank / 64] ^= std::uint64_t{1} << (rank % 64);
    size_ += direction;
    before_ += rank / 64 < cursor_ ? direction : 0;
  }

  int middle() {
    const int wanted = size_ / 2;
    while (before_ > wanted) before_ -= std::popcount(words_[--cursor_]);
    while (before_ + std::popcount(words_[cursor_]) <= wanted) before_ += std::popcount(words_[cursor_++]);
    std::uint64_t word = words_[cursor_];
    for (int skipped = before_; skipped < wanted; ++skipped) word &= word - 1;
    return cursor_ * 64 + std::countr_zero(word);
  }

 private:
  std::vector<std::uint64_t> words_;
  int size_ = 0;
  int cursor_ = 0;
  int before_ = 0;  // Members in the words before the cursor.
};

void slide_over_plane(const Window& window, const Block& block, std::ptrdiff_t plane) {
  const int width = block.width + window.x.size - 1;
  const int height = block.height + window.y.size - 1;
  std::vector<Entry> entries;
  entries.reserve(static_cast<std::size_t>(width) * height);
  for (int j = 0; j < height; ++j) {
    for (int i = 0; i < width; ++i) {
      if (window.counts(block.x, block.y, i, j, block.input))
        entries.push_back({key_of(block.in[j][plane + i]), static_cast<std::uint32_t>(j * width + i)});
    }
  }
  radix_sort(entries);
  std::vector<std::int32_t> ranks(static_cast<std::size_t>(width) * height, -1);
  for (std::size_t rank = 0; rank < entries.size(); ++rank)
    ranks[entries[rank].place] = static_cast<std::int32_t>(rank);

  RankSet set(entries.size());
  const auto change_row = [&](int x, int y, int direction) {
    for (int i = 0; i < window.x.size; ++i) set.change(ranks[y * width + x + i], direction);
  };
  for (int j = 0; j + 1 < window.y.size; ++j) change_row(0, j, 1);
  // To the right on even rows and back on odd ones.
  for (int y = 0, x = 0, step = 1; y < block.height; ++y, step = -step) {
    change_row(x, y + window.y.size - 1, 1);
    while (true) {
      const auto place = static_cast<int>(entries[set.middle()].place);
      block.out[y][plane + x] = block.in[place / width][plane + place % width];
      if (x + step < 0 || x + step >= block.width) break;
      const int leaving = step > 0 ? x : x + window.x.size - 1;
      for (int j = y; j < y + window.y.size; ++j) {
        set.change(ranks[j * width + leaving], -1);
        set.change(ranks[j * width + leaving + step * window.x.size], 1);
      }
      x += step;
    }
    change_row(x, y, -1);
  }
}

}  // namespace

void sliding_median(const Window& window, const Block& block) {
  for (int c = 0; c < block.planes; ++c) slide_over_plane(window, block, c * block.pitch);
}

}  // namespace pipeline
