#include "runner/formats/deflate/huffman_lengths.h"

#include <algorithm>
#include <numeric>
#include <queue>

namespace pipeline {
namespace {

// Huffman's algorithm, with the symbols that occur counted at least `least` times.
std::vector<std::uint8_t> depths_in_tree(std::span<const std::uint64_t> weights, std::uint64_t least) {
  using Node = std::pair<std::uint64_t, std::size_t>;
  std::priority_queue<Node, std::vector<Node>, std::greater<>> nodes;
  for (std::size_t symbol = 0; symbol < weights.size(); ++symbol) {
    if (weights[symbol] != 0) nodes.emplace(std::max(weights[symbol], least), symbol);
  }
  std::vector<std::size_t> parents(2 * weights.size());
  for (std::size_t parent = weights.size(); nodes.size() > 1; ++parent) {
    std::uint64_t weight = 0;
    for (int child = 0; child < 2; ++child, nodes.pop()) {
      weight += nodes.top().first;
      parents[nodes.top().second] = parent;
    }
    nodes.emplace(weight, parent);
  }
  std::vector<std::uint8_t> depths(weights.size());
  for (std::size_t symbol = 0; symbol < weights.size(); ++symbol) {
    for (std::size_t node = symbol; parents[node] != 0; node = parents[node]) ++depths[symbol];
  }
  return depths;
}

}  // namespace

// Raising the rarest weights flattens the tree, and costs next to nothing because they are rare.
std::vector<std::uint8_t> huffman_lengths(std::span<const std::uint64_t> weights, int most_bits) {
  const std::uint64_t total = std::accumulate(weights.begin(), weights.end(), std::uint64_t{0});
  for (std::uint64_t least = (total >> most_bits) + 1;; least *= 2) {
    std::vector<std::uint8_t> lengths = depths_in_tree(weights, least);
    if (std::ranges::max(lengths) <= most_bits) return lengths;
  }
}

}  // namespace pipeline
