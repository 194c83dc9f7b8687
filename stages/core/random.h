#pragma once

// Random numbers as a function of position, so that they do not depend on the order of the work.

#include "stages/core/lanes.h"

namespace pipeline {

// MurmurHash3's 32-bit finaliser.
template <typename Bits>
PIPELINE_HD Bits scramble(Bits bits) {
  bits = (bits ^ (bits >> 16)) * 0x85ebca6bU;
  bits = (bits ^ (bits >> 13)) * 0xc2b2ae35U;
  return bits ^ (bits >> 16);
}

// Inside (0, 1).
template <typename V>
PIPELINE_HD V uniform(BitsOf<V> bits) {
  return (convert<V>(same_bits<IntOf<V>>(bits >> 9)) + 0.5F) * (1.0F / 8388608);
}

template <typename V>
struct NormalPair {
  V first;
  V second;
};

// Two independent standard normal numbers, by Box and Muller's method.
template <typename V>
PIPELINE_HD NormalPair<V> normal_pair(std::uint64_t key, IntOf<V> x, int y, int channel) {
  const std::uint32_t row = scramble(scramble(static_cast<std::uint32_t>(key) + y) + channel);
  const BitsOf<V> column = scramble(same_bits<BitsOf<V>>(x) + static_cast<std::uint32_t>(key >> 32));
  const BitsOf<V> bits = scramble(column ^ row);
  const V radius = square_root(-1.386294361F * precise_log2(uniform<V>(bits)));

  // Short series are exact enough for half of the angle, which lies within a quarter turn of 0.
  const V h = (uniform<V>(scramble(bits + column)) - 0.5F) * 3.141592654F;
  const V h2 = h * h;
  V sine = splat<V>(1.0F);
  V cosine = sine;
  for (int term = 10; term >= 2; term -= 2) {
    sine = 1.0F - h2 * sine * (1.0F / static_cast<float>(term * (term + 1)));
    cosine = 1.0F - h2 * cosine * (1.0F / static_cast<float>(term * (term - 1)));
  }
  sine *= h;
  return {radius * (1.0F - 2.0F * sine * sine), radius * 2.0F * sine * cosine};
}

}  // namespace pipeline
