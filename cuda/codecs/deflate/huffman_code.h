#pragma once

#include "cuda/codecs/inflate/span_decoder.h"

namespace pipeline::device_deflate {

// Bits in the order in which they are written, the first lowest.
struct Bits {
  std::uint32_t value;
  std::uint32_t count;
};

// A code that a block makes in shared memory, with a thread for each symbol.
template <int kCount, int kLongest>
class HuffmanCode {
 public:
  std::uint32_t weights[kCount];

  PIPELINE_HD std::uint32_t length(std::uint32_t symbol) const { return lengths_[symbol]; }
  PIPELINE_HD Bits bits(std::uint32_t symbol) const { return {codes_[symbol], lengths_[symbol]}; }

  template <typename Block>
  PIPELINE_PHASED void build(Block& block) {
    const auto each_symbol = [&](const auto& work) {
      block.each_thread([&](int symbol) {
        if (symbol < kCount) work(symbol);
      });
    };
    // With two symbols or more the code is complete, as every reader wants it.
    each_symbol([&](int symbol) {
      if (symbol < 2 && weights[symbol] == 0) weights[symbol] = 1;
    });
    each_symbol([&](int symbol) { rank(symbol); });
    // Raising the rarest weights flattens the tree, and costs next to nothing because they are rare.
    for (std::uint32_t least = (total_ >> kLongest) + 1;; least *= 2) {
      block.first_thread([&] { grow_tree(least); });
      if (!block.any_thread([&](int symbol) { return symbol < kCount && find_length(symbol) > kLongest; }))
        break;
    }
    each_symbol([&](int symbol) { find_code(symbol); });
  }

 private:
  PIPELINE_HD void rank(int symbol) {
    const std::uint32_t own = weights[symbol];
    std::uint32_t lighter = 0;
    std::uint32_t used = 0;
    std::uint32_t total = 0;
    for (int other = 0; other < kCount; ++other) {
      const std::uint32_t weight = weights[other];
      lighter += weight != 0 && (weight < own || (weight == own && other < symbol)) ? 1 : 0;
      used += weight != 0 ? 1 : 0;
      total += weight;
    }
    ranks_[symbol] = lighter;
    if (own != 0) node_weights_[lighter] = own;
    if (symbol != 0) return;
    used_ = used;
    total_ = total;
  }

  // The leaves come first, lightest first. Branches are made in order of weight too, so the lightest node is
  // always at the head of one of the two rows.
  PIPELINE_HD void grow_tree(std::uint32_t least) {
    const std::uint32_t leaves = used_;
    std::uint32_t leaf = 0;
    std::uint32_t branch = leaves;
    for (std::uint32_t parent = leaves; parent < 2 * leaves - 1; ++parent) {
      std::uint32_t sum = 0;
      for (int child = 0; child < 2; ++child) {
        const std::uint32_t of_leaf = leaf < leaves ? std::max(node_weights_[leaf], least) : UINT32_MAX;
        const std::uint32_t of_branch = branch < parent ? node_weights_[branch] : UINT32_MAX;
        parents_[of_leaf <= of_branch ? leaf++ : branch++] = parent;
        sum += std::min(of_leaf, of_branch);
      }
      node_weights_[parent] = sum;
    }
  }

  PIPELINE_HD std::uint32_t find_length(int symbol) {
    std::uint32_t length = 0;
    if (weights[symbol] != 0) {
      for (std::uint32_t node = ranks_[symbol]; node != 2 * used_ - 2; node = parents_[node]) ++length;
    }
    lengths_[symbol] = length;
    return length;
  }

  // A canonical code is the share of all codes that comes before it.
  PIPELINE_HD void find_code(int symbol) {
    const std::uint32_t own = lengths_[symbol];
    std::uint32_t before = 0;
    for (int other = 0; other < kCount; ++other) {
      const std::uint32_t length = lengths_[other];
      if (length != 0 && (length < own || (length == own && other < symbol))) before += 1U << (32 - length);
    }
    codes_[symbol] = inflating::reversed_bits(before);
  }

  std::uint32_t node_weights_[2 * kCount];
  std::uint32_t used_;
  std::uint32_t total_;
  std::uint16_t parents_[2 * kCount];
  std::uint16_t ranks_[kCount];
  std::uint16_t codes_[kCount];
  std::uint8_t lengths_[kCount];
};

}  // namespace pipeline::device_deflate
