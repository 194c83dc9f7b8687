#pragma once

// A lane owns a column of pixels, and gets the columns beside it from its neighbours by shuffles. The lanes
// at each end of a warp only supply columns.

namespace pipeline {

inline constexpr int kLargestLanePatch = 11;

constexpr int useful_lanes(int patch) { return 32 - (patch - 1); }

// The sum over the lanes within kPatch / 2 of this one.
template <int kPatch, typename T>
__device__ __forceinline__ T sum_across(T value) {
  constexpr int kReach = kPatch / 2;
  const T two = value + __shfl_down_sync(~0U, value, 1);
  if constexpr (kReach == 1) return two + __shfl_up_sync(~0U, value, 1);
  T right = two + __shfl_down_sync(~0U, kReach == 2 ? value : two, 2);
  if constexpr (kReach == 2) return right + __shfl_up_sync(~0U, two, 2);
  if constexpr (kReach > 3) right += __shfl_down_sync(~0U, kReach == 4 ? value : two, 4);
  return right + __shfl_up_sync(~0U, right, kReach) - value;
}

}  // namespace pipeline
