#pragma once

#include <cfloat>

#include "stages/patches/rician.h"
#include "stages/patches/search.h"

namespace pipeline {

// The nearest candidates of one voxel so far, with the farthest of them on top. A key is the bits of a
// distance and then the candidate's offset, so of two as near the earlier one wins.
struct NearestHeap {
  static constexpr std::uint64_t kEmpty = 0x7f800000ffffffff;

  std::uint64_t* keys;
  int stride;

  PIPELINE_HD static float distance(std::uint64_t key) {
    return same_bits<float>(static_cast<std::uint32_t>(key >> 32));
  }
  PIPELINE_HD static std::uint32_t offset(std::uint64_t key) { return static_cast<std::uint32_t>(key); }
  PIPELINE_HD std::uint64_t& operator[](int n) const { return keys[static_cast<std::ptrdiff_t>(n) * stride]; }

  // Entry `size` must be readable. Returns the new top.
  PIPELINE_HD std::uint64_t replace_top(std::uint64_t key, int size) const {
    int hole = 0;
    for (int child = 1; child < size; child = 2 * hole + 1) {
      const std::uint64_t left = (*this)[child];
      const std::uint64_t right = (*this)[child + 1];
      const bool takes_right = (child + 1 < size) & (right > left);
      const std::uint64_t larger = takes_right ? right : left;
      if (larger <= key) break;
      (*this)[hole] = larger;
      hole = child + (takes_right ? 1 : 0);
    }
    (*this)[hole] = key;
    return (*this)[0];
  }

  PIPELINE_HD void sort(int size) const {
    for (int last = size - 1; last > 0; --last) {
      const std::uint64_t top = (*this)[0];
      replace_top((*this)[last], last);
      (*this)[last] = top;
    }
  }
};

// Finds each voxel's `keep` most similar patches, or takes the whole window in its order.
struct NearestPatches : PatchSearch {
  enum class Result : std::uint8_t { distances, values, amplitude_and_noise };
  static constexpr int kAll = 0;
  static constexpr float kLocalNoise = -1;

  Result result = Result::distances;
  int keep = kAll;
  float noise = 0;
  const float* measured_noise = nullptr;  // Takes the place of `noise`.

  int output_channels(const Shape& /*input*/) const {
    return result == Result::amplitude_and_noise ? 2 : (keep == kAll ? candidates() : keep);
  }
  static int runs(const Shape& /*input*/) { return 1; }
  PIPELINE_HD int entries() const { return keep + 1; }

  template <typename V, typename Block>
  PIPELINE_HD void run(const Slab& slab, const Voxel& at, LaneMemory memory) const {
    const auto heap = [&](int n, int lane) PIPELINE_INLINE {
      return NearestHeap{memory.data + n * entries() * memory.stride + lane, static_cast<int>(memory.stride)};
    };
    for (int entry = 0; entry < Block::kVoxels * entries(); ++entry) {
      for (int lane = 0; lane < kLanesOf<V>; ++lane) heap(0, lane)[entry] = NearestHeap::kEmpty;
    }
    float farthest[Block::kVoxels][kLanesOf<V>];
    unrolled<Block::kVoxels>([&](int n) PIPELINE_INLINE { store_lanes(farthest[n], splat<V>(INFINITY)); });
    int place = 0;
    for_each_candidate<V, Block>(slab, at, [&](std::ptrdiff_t offset, const V* distances) PIPELINE_INLINE {
      // Only a thread's registers need this loop unrolled.
      repeat<(kLanesOf<V> == 1 ? Block::kVoxels : 0)>(Block::kVoxels, [&](int n) PIPELINE_INLINE {
        if (keep == kAll) {
          const Voxel each = voxel<Block>(at, n);
          return store(slab, each, place, distances[n],
                       load_lanes<V>(slab.corner(each) + to_centre(slab) + offset));
        }
        for (unsigned lanes = lanes_below(distances[n], load_lanes<V>(farthest[n])); lanes != 0;
             lanes &= lanes - 1) {
          const int lane = lowest_lane<V>(lanes);
          const std::uint64_t bits = same_bits<std::uint32_t>(lane_of(distances[n], lane));
          farthest[n][lane] = NearestHeap::distance(heap(n, lane).replace_top(bits << 32 | offset, keep));
        }
      });
      ++place;
    });
    if (keep == kAll) return;
    repeat<0>(Block::kVoxels,
              [&](int n) PIPELINE_INLINE { finish<V>(slab, voxel<Block>(at, n), heap(n, 0)); });
  }

 private:
  template <typename V>
  PIPELINE_HD void store(const Slab& slab, Voxel at, int channel, V distance, V value) const {
    at.channel = channel;
    slab.store(at, result == Result::distances
                       ? lesser(distance, splat<V>(FLT_MAX))
                       : (distance <= FLT_MAX ? limited(value, FLT_MAX, false) : V{}));
  }

  // The lanes' heaps follow `first`.
  template <typename V>
  PIPELINE_HD void finish(const Slab& slab, const Voxel& at, NearestHeap first) const {
    const float* centres = slab.corner(at) + to_centre(slab);
    const auto key = [&](int n, int lane)
                         PIPELINE_INLINE { return NearestHeap{first.keys + lane, first.stride}[n]; };
    const auto distance = [&](int n) PIPELINE_INLINE {
      return from_lanes<V>([&](int lane) PIPELINE_INLINE { return NearestHeap::distance(key(n, lane)); });
    };
    const auto value = [&](int n) PIPELINE_INLINE {
      return from_lanes<V>([&](int lane) PIPELINE_INLINE {
        return key(n, lane) == NearestHeap::kEmpty ? 0 : (centres + lane)[NearestHeap::offset(key(n, lane))];
      });
    };
    if (result != Result::amplitude_and_noise) {
      for (int lane = 0; lane < kLanesOf<V>; ++lane) NearestHeap{first.keys + lane, first.stride}.sort(keep);
      for (int n = 0; n < keep; ++n) store(slab, at, n, distance(n), value(n));
      return;
    }
    // Each sample takes the place of its keys.
    for (int n = 0; n < keep; ++n) {
      const V sample = distance(n) <= FLT_MAX ? magnitude(value(n)) : splat<V>(-1.0F);
      store_lanes(reinterpret_cast<float*>(&first[n]), sample);
    }
    const auto sample = [&](int n) PIPELINE_INLINE {
      V lanes;
      __builtin_memcpy(&lanes, &first[n], sizeof lanes);
      return lanes;
    };
    const RicianFit<V> fit = fit_rician<V>(keep, sample, measured_noise != nullptr ? *measured_noise : noise);
    slab.store({at.x, at.y, at.z, 0}, fit.amplitude);
    slab.store({at.x, at.y, at.z, 1}, limited(fit.noise, FLT_MAX, false));
  }
};

}  // namespace pipeline
