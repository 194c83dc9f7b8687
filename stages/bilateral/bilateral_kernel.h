#pragma once

#include "stages/cpu/stencil.h"

namespace pipeline {

// A neighbour's weight is 2^(per_area * (dx^2 + dy^2) + per_difference * the squared difference of the
// pixels).
struct BilateralKernel {
  Window window;
  float per_area = 0;
  float per_difference = 0;

  // Under `shrink`, what lies outside is too different to get any weight.
  PIPELINE_HD Outside outside() const {
    const float fill = window.border == Border::shrink ? 1e18F : 0;
    return {window.border, {{fill, fill, fill, fill}}};
  }

  PIPELINE_HD Pixel operator()(const Source& source, int x, int y, int group) const {
    const int radius = window.x.before;
    const auto at = [&](int dx, int dy) {
      return load_pixel(source, outside(), window.left(x) + radius + dx, window.top(y) + radius + dy, group);
    };
    const Pixel centre = at(0, 0);
    Pixel sum;
    float total = 0;
    for (int dy = -radius; dy <= radius; ++dy) {
      for (int dx = -radius; dx <= radius; ++dx) {
        const Pixel other = at(dx, dy);
        float difference = 0;
        for (int c = 0; c < kGroup; ++c) {
          if (c < channels_in_group(source.channels, group))
            difference += (other[c] - centre[c]) * (other[c] - centre[c]);
        }
        const float weight =
            power_of_two(per_area * static_cast<float>(dx * dx + dy * dy) + per_difference * difference);
        sum.add(other, weight);
        total += weight;
      }
    }
    for (float& value : sum.v) value /= total;
    return sum;
  }

  StencilShape cpu_shape() const {
    return {.window = window, .fill = outside().fill, .rows = 2, .width = 256};
  }
};

// kRows pixels down a column, which share each load; at(c, i, j) reads from the corner of the first window.
template <int kPlanes, int kRows, typename V>
class BilateralRun {
 public:
  template <typename At>
  PIPELINE_HD BilateralRun(const BilateralKernel& kernel, const At& at) : kernel_(kernel) {
    const int radius = kernel.window.x.before;
    PIPELINE_UNROLL
    for (int i = 0; i < kPlanes * kRows; ++i)
      centres_[i / kRows][i % kRows] = at(i / kRows, radius, radius + i % kRows);
    ramps<false>(at, 0);
    PIPELINE_NO_UNROLL
    for (int j = kRows - 1; j <= 2 * radius; ++j) add_row<0, kRows>(at, j);
    ramps<true>(at, 2 * radius + 1);
  }

  PIPELINE_HD V result(int c, int n) const { return sums_[c][n] * (1.0F / totals_[n]); }

 private:
  // The first and last rows lie in only some of the windows.
  template <bool kLeaving, int kStep = 1, typename At>
  PIPELINE_HD void ramps(const At& at, int j) {
    if constexpr (kStep < kRows) {
      add_row<(kLeaving ? kStep : 0), (kLeaving ? kRows : kStep)>(at, j);
      ramps<kLeaving, kStep + 1>(at, j + 1);
    }
  }

  template <int kFirst, int kEnd, typename At>
  PIPELINE_HD void add_row(const At& at, int j) {
    const int radius = kernel_.window.x.before;
    // The vertical distance starts off the sum of squared differences, which saves an addition a tap.
    const float area_as_difference = lesser(kernel_.per_area / kernel_.per_difference, 1e30F);
    float vertical[kRows];
    PIPELINE_UNROLL
    for (int n = kFirst; n < kEnd; ++n)
      vertical[n] = area_as_difference * static_cast<float>((j - n - radius) * (j - n - radius));
    auto dx = static_cast<float>(-radius);
    PIPELINE_NO_UNROLL
    for (int i = 0; i <= 2 * radius; ++i, dx += 1) {
      const float horizontal = kernel_.per_area * dx * dx;
      V other[kPlanes];
      PIPELINE_UNROLL
      for (int c = 0; c < kPlanes; ++c) other[c] = at(c, i, j);
      PIPELINE_UNROLL
      for (int n = kFirst; n < kEnd; ++n) {
        V distance = splat<V>(vertical[n]);
        PIPELINE_UNROLL
        for (int c = 0; c < kPlanes; ++c)
          distance += (other[c] - centres_[c][n]) * (other[c] - centres_[c][n]);
        const V weight = power_of_two(horizontal + kernel_.per_difference * distance);
        totals_[n] += weight;
        PIPELINE_UNROLL
        for (int c = 0; c < kPlanes; ++c) sums_[c][n] += weight * other[c];
      }
    }
  }

  const BilateralKernel& kernel_;
  V centres_[kPlanes][kRows];
  V sums_[kPlanes][kRows] = {};
  V totals_[kRows] = {};
};

}  // namespace pipeline
