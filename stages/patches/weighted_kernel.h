#pragma once

#include "stages/nlm/nlm_kernel.h"
#include "stages/patches/search.h"

namespace pipeline {

// Non-local means for volumes, and for magnitude images of any shape.
struct WeightedPatches : PatchSearch {
  float strength = 1;
  bool is_rician = false;
  int alpha_channel = -1;
  float noise = 0;
  const float* measured_noise = nullptr;  // Takes the place of `noise`.

  static int output_channels(const Shape& input) { return input.channels; }
  static int runs(const Shape& input) { return input.channels; }
  PIPELINE_HD static int entries() { return 0; }

  template <typename V, typename Block>
  PIPELINE_HD void run(const Slab& slab, const Voxel& at, LaneMemory /*memory*/) const {
    const float sigma = measured_noise != nullptr ? *measured_noise : noise;
    const NlmWeights weight_of = NlmWeights::of(
        patch * patch * patch_depth() * (slab.input.channels - (alpha_channel < 0 ? 0 : 1)), sigma, strength);
    // The square of a Rician sample has the mean A^2 + 2 sigma^2, whatever the amplitude A.
    const bool squares = is_rician && at.channel != alpha_channel;
    const float* centres = slab.corner(at) + to_centre(slab);
    const std::ptrdiff_t slice_pitch = slab.slice_pitch();
    V sums[Block::kVoxels] = {};
    V totals[Block::kVoxels] = {};
    for_each_candidate<V, Block>(slab, at, [&](std::ptrdiff_t offset, const V* distances) PIPELINE_INLINE {
      unrolled<Block::kVoxels>([&](int n) PIPELINE_INLINE {
        const V value =
            load_lanes<V>(centres + offset + n / Block::kRows * slice_pitch + n % Block::kRows * slab.pitch);
        const V weight = weight_of(distances[n]);
        sums[n] += weight * (squares ? value * value : value);
        totals[n] += weight;
      });
    });
    unrolled<Block::kVoxels>([&](int n) PIPELINE_INLINE {
      const V mean = sums[n] / totals[n];
      slab.store(voxel<Block>(at, n), squares ? square_root(greater(mean - 2 * sigma * sigma, V{})) : mean);
    });
  }
};

}  // namespace pipeline
