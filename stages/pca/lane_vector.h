#pragma once

// Each lane or thread works on a patch of its own. Their arrays are interleaved, so that all of them reach
// the same entry with one load.

#include <cstddef>

#include "stages/cpu/lane_tests.h"

namespace pipeline::pca {

inline constexpr int kRowThreads = 128;
inline constexpr int kChunk = 4;  // Lengths are rounded up to this, and filled with zeros.

template <typename V>
struct LaneVector {
#ifdef __CUDA_ARCH__
  static constexpr std::ptrdiff_t kStride = kRowThreads;
#else
  static constexpr std::ptrdiff_t kStride = kLanesOf<V>;
#endif

  float* data = nullptr;

  PIPELINE_HD V operator[](int i) const { return load_lanes<V>(data + i * kStride); }
  PIPELINE_HD void set(int i, V value) const {
    if constexpr (kLanesOf<V> == 1) {
      data[i * kStride] = value;
    } else {
      store_lanes(data + i * kStride, value);
    }
  }
  PIPELINE_HD float& at(int i, int lane) const { return data[i * kStride + lane]; }
  PIPELINE_HD LaneVector from(int i) const { return {data + i * kStride}; }

  // Entry i becomes value(i). A chunk is read before any of it is written, so that its loads overlap.
  template <typename Value>
  PIPELINE_HD void assign(int length, const Value& value) const {
    for (int first = 0; first < length; first += kChunk) {
      V chunk[kChunk];
      PIPELINE_UNROLL
      for (int i = 0; i < kChunk; ++i) chunk[i] = value(first + i);
      PIPELINE_UNROLL
      for (int i = 0; i < kChunk; ++i) set(first + i, chunk[i]);
    }
  }

  PIPELINE_HD V dot(LaneVector other, int length) const {
    V sums[kChunk] = {};
    for (int first = 0; first < length; first += kChunk) {
      PIPELINE_UNROLL
      for (int i = 0; i < kChunk; ++i) sums[i] += (*this)[first + i] * other[first + i];
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  // Takes away `share` of its part along `direction`.
  PIPELINE_HD void take_away(LaneVector direction, V share, int length) const {
    const V amount = share * dot(direction, length);
    assign(length, [&](int i) PIPELINE_INLINE { return (*this)[i] - amount * direction[i]; });
  }
};

// The largest lane, of values that are small whole numbers.
template <typename V>
PIPELINE_HD int most_of(V values) {
  float most = 0;
  for (int lane = 0; lane < kLanesOf<V>; ++lane) most = greater(lane_of(values, lane), most);
  return static_cast<int>(most);
}

}  // namespace pipeline::pca
