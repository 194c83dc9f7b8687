#pragma once

// The measurement must come out alike on devices that round differently. So nothing in it jumps: a sample is
// shared between two bins, and each choice is a ramp.

#include <atomic>

#include "stages/core/lanes.h"

namespace pipeline {

// 0 up to `from`, 1 beyond `to`, and straight in between; `to` may be the lower. 0 for NaN.
PIPELINE_HD float ramp(float value, float from, float to) {
  return clamped((value - from) / (to - from), 0.0F, 1.0F);
}

// Exact at both ends.
PIPELINE_HD float blend(float first, float second, float share) {
  return first * (1 - share) + second * share;
}

PIPELINE_HD float squared(float value) { return value * value; }

// For counters that many threads share.
PIPELINE_HD void add_to(std::uint32_t& counter, std::uint32_t amount) {
#ifdef __CUDA_ARCH__
  atomicAdd(&counter, amount);
#else
  std::atomic_ref(counter).fetch_add(amount, std::memory_order_relaxed);
#endif
}

PIPELINE_HD void raise_to(std::uint32_t& counter, std::uint32_t value) {
#ifdef __CUDA_ARCH__
  atomicMax(&counter, value);
#else
  const std::atomic_ref shared(counter);
  std::uint32_t seen = shared.load(std::memory_order_relaxed);
  while (seen < value && !shared.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
#endif
}

// Weighted deviations, on a logarithmic scale and in units of the picture's range. The counts are integers,
// so their order does not matter. It starts as zeroed memory, and holds a weight of up to 65,535.
struct DeviationHistogram {
  static constexpr int kBins = 288;
  static constexpr float kLowest = -16;  // The logarithm at the first bin's centre.
  static constexpr float kWidth = 0.06F;
  static constexpr float kVotes = 65536;  // For a weight of 1.

  std::uint32_t votes[kBins];

  PIPELINE_HD static float position_of(float deviation) {
    return clamped((logf(deviation) - kLowest) / kWidth, 0.0F, kBins - 1.001F);
  }

  PIPELINE_HD void add(float deviation, float weight) {
    const float position = position_of(deviation);
    const auto bin = static_cast<int>(position);
    const float upper = position - static_cast<float>(bin);
    add_to(votes[bin], static_cast<std::uint32_t>(weight * (1 - upper) * kVotes));
    add_to(votes[bin + 1], static_cast<std::uint32_t>(weight * upper * kVotes));
  }

  // Once, after the last add() and before what follows.
  PIPELINE_HD void accumulate() {
    constexpr int kRun = 32;  // Loaded together, so that a CUDA thread waits for memory once.
    std::uint32_t sum = 0;
    for (int first = 0; first < kBins; first += kRun) {
      std::uint32_t run[kRun];
      PIPELINE_UNROLL
      for (int n = 0; n < kRun; ++n) run[n] = votes[first + n];
      PIPELINE_UNROLL
      for (int n = 0; n < kRun; ++n) votes[first + n] = sum += run[n];
    }
  }

  PIPELINE_HD float weight() const { return up_to(kBins) / kVotes; }

  PIPELINE_HD float share_below(float deviation) const {
    const float edge = position_of(deviation) + 0.5F;
    const auto bin = static_cast<int>(edge);
    return blend(up_to(bin), up_to(bin + 1), edge - static_cast<float>(bin)) / greater(up_to(kBins), 1.0F);
  }

  PIPELINE_HD float quantile(float share) const {
    const float wanted = share * up_to(kBins);
    int bin = 0;
    for (int stride = 256; stride > 0; stride /= 2) {
      if (bin + stride < kBins && up_to(bin + stride) < wanted) bin += stride;
    }
    return expf(kLowest +
                kWidth * (static_cast<float>(bin) - 0.5F + ramp(wanted, up_to(bin), up_to(bin + 1))));
  }

  PIPELINE_HD float up_to(int bin) const { return bin == 0 ? 0 : static_cast<float>(votes[bin - 1]); }
};

}  // namespace pipeline
