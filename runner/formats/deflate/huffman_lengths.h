#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace pipeline {

// The bits of each symbol's Huffman code, at most `most_bits`, or 0 for one without weight. Two must have
// some.
std::vector<std::uint8_t> huffman_lengths(std::span<const std::uint64_t> weights, int most_bits);

}  // namespace pipeline
