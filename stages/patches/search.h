#pragma once

// The distances from a block of voxels' patches to those in their search windows. Squares are added along x,
// then y, then z, so neighbouring voxels share their sums, and every device gets the same bits.

#include <cmath>

#include "stages/volume/slab.h"

namespace pipeline {

// Calls body(0) to body(count - 1); unrolled where kCount, and so `count`, is known.
template <int kCount, typename Body>
PIPELINE_HD void repeat([[maybe_unused]] int count, const Body& body) {
  if constexpr (kCount > 0) {
    PIPELINE_UNROLL
    for (int n = 0; n < kCount; ++n) body(n);
  } else {
    PIPELINE_NO_UNROLL
    for (int n = 0; n < count; ++n) body(n);
  }
}

template <int kCount, typename Body>
PIPELINE_HD void unrolled(const Body& body) {
  repeat<kCount>(kCount, body);
}

struct PatchSearch {
  VolumeWindow window;  // The search window and the patches around it.
  int patch = 1;
  int search = 1;
  bool is_flat = false;  // Patches and windows are squares.

  PatchSearch(const Shape& input, int patch_side, int search_side, Border border)
      : patch(patch_side), search(search_side), is_flat(!input.is_volume()) {
    const Extent extent = Extent::centred(patch + search - 1);
    window = {extent, extent, is_flat ? Extent{} : extent, border};
  }

  // Under `shrink` only the search is cut: a patch needs all its voxels to be compared with another.
  Border padding() const { return window.border == Border::shrink ? Border::clamp : window.border; }

  PIPELINE_HD int patch_depth() const { return is_flat ? 1 : patch; }
  PIPELINE_HD int search_depth() const { return is_flat ? 1 : search; }
  PIPELINE_HD int candidates() const { return search * search * search_depth(); }
  PIPELINE_HD bool is_small_cube(const Slab& slab) const {
    return patch == 3 && !is_flat && slab.input.channels == 1;
  }

  // From a patch's first place to its centre.
  PIPELINE_HD std::ptrdiff_t to_centre(const Slab& slab) const {
    return patch_depth() / 2 * slab.slice_pitch() + patch / 2 * (slab.pitch + 1);
  }

  template <typename Block>
  PIPELINE_HD static Voxel voxel(const Voxel& first, int n) {
    return {first.x, first.y + n % Block::kRows, first.z + n / Block::kRows, first.channel};
  }

  // Calls visit(offset, distances) for each candidate, x fastest. The offset leads from a voxel's corner() to
  // the first place of the candidate's patch. One that `shrink` cuts off is infinitely far.
  template <typename V, typename Block, typename Visit>
  PIPELINE_HD void for_each_candidate(const Slab& slab, const Voxel& at, const Visit& visit) const {
    constexpr int kPatch = Block::kPatch;
    constexpr int kRows = kPatch > 0 ? Block::kRows + kPatch - 1 : 0;
    constexpr int kSlices = kPatch > 0 ? Block::kSlices + kPatch - 1 : 0;
    const std::ptrdiff_t pitch = slab.pitch;
    const std::ptrdiff_t slice_pitch = slab.slice_pitch();
    const float* corner = slab.corner({at.x, at.y, at.z, 0});
    const float* own = corner + search_depth() / 2 * slice_pitch + search / 2 * (pitch + 1);
    V kept[kPatch > 0 ? kSlices * kRows * kPatch : 1] = {};
    if constexpr (kPatch > 0) {
      unrolled<kSlices>([&](int k) PIPELINE_INLINE {
        unrolled<kRows * kPatch>([&](int n) PIPELINE_INLINE {
          kept[k * kRows * kPatch + n] =
              load_lanes<V>(own + k * slice_pitch + n / kPatch * pitch + n % kPatch);
        });
      });
    }
    const auto row_sum = [&](const float* other, int j, int k) PIPELINE_INLINE {
      V sum{};
      repeat<(kPatch > 0 ? 1 : 0)>(slab.input.channels, [&](int c) PIPELINE_INLINE {
        const std::ptrdiff_t row = c * slab.channel_pitch() + k * slice_pitch + j * pitch;
        repeat<kPatch>(patch, [&](int i) PIPELINE_INLINE {
          const V mine = kPatch > 0 ? kept[(k * kRows + j) * kPatch + i] : load_lanes<V>(own + row + i);
          const V square = rounded_square(mine - load_lanes<V>(other + row + i));
          sum = kPatch > 0 && i == 0 ? square : sum + square;
        });
      });
      return sum;
    };
    const auto add_if_within = [](V& sum, V term, int place, int side) PIPELINE_INLINE {
      if (place >= 0 && place < side) sum = kPatch > 0 && place == 0 ? term : sum + term;
    };

    repeat<0>(search_depth(), [&](int dz) PIPELINE_INLINE {
      repeat<0>(search, [&](int dy) PIPELINE_INLINE {
        repeat<0>(search, [&](int dx) PIPELINE_INLINE {
          const std::ptrdiff_t offset = dz * slice_pitch + dy * pitch + dx;
          V distances[Block::kVoxels] = {};
          repeat<kSlices>(Block::kSlices + patch_depth() - 1, [&](int k) PIPELINE_INLINE {
            V squares[Block::kRows] = {};
            repeat<kRows>(Block::kRows + patch - 1, [&](int j) PIPELINE_INLINE {
              const V row = row_sum(corner + offset, j, k);
              unrolled<Block::kRows>([&](int n) PIPELINE_INLINE {
                add_if_within(squares[n], row, j - n, kPatch > 0 ? kPatch : patch);
              });
            });
            unrolled<Block::kVoxels>([&](int n) PIPELINE_INLINE {
              add_if_within(distances[n], squares[n % Block::kRows], k - n / Block::kRows,
                            kPatch > 0 ? kPatch : patch_depth());
            });
          });
          if (window.border == Border::shrink)
            cut<V, Block>(slab.input,
                          {at.x + dx - search / 2, at.y + dy - search / 2, at.z + dz - search_depth() / 2},
                          distances);
          visit(offset, distances);
        });
      });
    });
  }

 private:
  template <typename V, typename Block>
  PIPELINE_HD static void cut(const Shape& input, const Voxel& first, V (&distances)[Block::kVoxels]) {
    const auto is_within = [](int at, int length) PIPELINE_INLINE { return at >= 0 && at < length; };
    const V beyond = from_lanes<V>(
        [&](int lane) PIPELINE_INLINE { return is_within(first.x + lane, input.width) ? 0 : INFINITY; });
    unrolled<Block::kVoxels>([&](int n) PIPELINE_INLINE {
      const Voxel each = voxel<Block>(first, n);
      distances[n] +=
          is_within(each.y, input.height) && is_within(each.z, input.depth) ? beyond : splat<V>(INFINITY);
    });
  }
};

}  // namespace pipeline
