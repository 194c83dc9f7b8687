#pragma once

#include "cuda/codecs/phases/words.h"

namespace pipeline {

// Reads values eight bytes at a time. Where each thread walks its own part of memory, a load costs the same
// whatever its size.
template <typename T>
class WordReader {
 public:
  PIPELINE_HD WordReader(const T* values, std::uint32_t count)
      : values_(values),
        count_(count),
        lead_(reinterpret_cast<std::uintptr_t>(values) / sizeof(T) % kInWord) {}

  PIPELINE_HD T operator[](std::uint32_t index) {
    const std::uint32_t place = (index + lead_) % kInWord;
    const std::uint32_t first = index - place;
    if (index < place || first + kInWord > count_) return values_[index];
    if (first != held_) word_ = load_words<2>(values_ + first);
    held_ = first;
    return static_cast<T>((place < kInWord / 2 ? word_.at[0] : word_.at[1]) >> 8 * sizeof(T) * place % 32);
  }

 private:
  static constexpr std::uint32_t kInWord = sizeof(Words<2>) / sizeof(T);

  const T* values_;
  std::uint32_t count_;
  std::uint32_t lead_;  // The first value's place in its word.
  std::uint32_t held_ = UINT32_MAX;
  Words<2> word_ = {};
};

}  // namespace pipeline
