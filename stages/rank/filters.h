#pragma once

#include <cfloat>

#include "stages/rank/network.h"
#include "stages/shared/per_plane.h"

namespace pipeline {

struct MedianFilter {
  Window window;

  Window loaded_window() const { return window; }
  PIPELINE_HD bool has_network() const {
    return window.x.size == window.y.size && (window.x.size == 3 || window.x.size == 5 || window.x.size == 7);
  }

  template <typename At>
  PIPELINE_HD float pixel(const At& at, int x, int y, const Shape& input) const {
    const bool cuts = window.border == Border::shrink;
    const int left = cuts ? greater(-window.left(x), 0) : 0;
    const int top = cuts ? greater(-window.top(y), 0) : 0;
    const int right = cuts ? lesser(input.width - window.left(x), window.x.size) : window.x.size;
    const int bottom = cuts ? lesser(input.height - window.top(y), window.y.size) : window.y.size;
    return select_middle<float>([&](const auto& take) PIPELINE_INLINE {
      for (int j = top; j < bottom; ++j) {
        for (int i = left; i < right; ++i) take(at(i, j));
      }
    });
  }

  template <typename V, typename At>
  PIPELINE_HD void run(const At& at, V (&out)[kRunRows]) const {
    // The CPU takes other sizes through sliding_median().
    if constexpr (std::is_same_v<V, float>) {
      if (!has_network()) {
        const MedianFilter uncut{{window.x, window.y, Border::clamp}};
        return fill_in_turn(out, [&](int n, float) {
          return uncut.pixel([&](int i, int j) { return at(i, n + j); }, 0, 0, {});
        });
      }
    }
    if (window.x.size == 3) return median_by_network<3>(at, out);
    if (window.x.size == 5) return median_by_network<5>(at, out);
    median_by_network<7>(at, out);
  }
};

// For small windows; larger ones slide.
struct ExtremeFilter {
  static constexpr int kLargestSide = 15;

  Window window;
  float sign = 1;  // 1 for the minimum, -1 for the maximum.

  Window loaded_window() const { return window; }

  template <typename At>
  PIPELINE_HD auto least_of_row(const At& at, int j) const {
    auto least = sign * at(0, j);
    for (int i = 1; i < window.x.size; ++i) least = lesser(sign * at(i, j), least);
    return least;
  }

  template <typename At>
  PIPELINE_HD float pixel(const At& at, int /*x*/, int /*y*/, const Shape& /*input*/) const {
    float least = FLT_MAX;
    for (int j = 0; j < window.y.size; ++j) least = lesser(least_of_row(at, j), least);
    return sign * least;
  }

  template <typename V, typename At>
  PIPELINE_HD void run(const At& at, V (&out)[kRunRows]) const {
    for (V& least : out) least = splat<V>(FLT_MAX);
    PIPELINE_NO_UNROLL
    for (int j = 0; j < kRunRows + window.y.size - 1; ++j) {
      const V row = least_of_row(at, j);
      PIPELINE_UNROLL
      for (int n = 0; n < kRunRows; ++n) {
        if (j >= n && j - n < window.y.size) out[n] = lesser(row, out[n]);
      }
    }
    for (V& least : out) least *= sign;
  }
};

}  // namespace pipeline
