#pragma once

#include "stages/core/window.h"
#include "stages/cpu/stencil.h"

namespace pipeline {

// What `border: shrink` multiplies by when the window from `start` is cut by an axis of `length` pixels. The
// weights are not negative, and add up to `total`.
PIPELINE_HD float shrink_gain(const float* weights, int size, float total, int start, int length) {
  if (start >= 0 && start + size <= length) return 1;
  float inside = 0;
  for (int i = greater(0, -start); i < lesser(size, length - start); ++i) inside += weights[i];
  return inside > 0 ? total / inside : 1;
}

struct Sharpening {
  float amount = 0;
  float threshold = 0;

  template <typename V>
  PIPELINE_HD V operator()(V original, V blurred) const {
    const V detail = original - blurred;
    return magnitude(detail) >= threshold ? original + amount * detail : original;
  }
};

// A row filter and a column filter in one pass, for windows that reach at most kMaxReach pixels.
struct SeparableKernel {
  static constexpr int kMaxReach = 16;
  static constexpr int kMaxTaps = 2 * kMaxReach + 1;

  Window window;
  float row[kMaxTaps] = {};
  float column[kMaxTaps] = {};
  float row_total = 1;
  float column_total = 1;
  int kept_channel = -1;  // Copied, not filtered.
  bool sharpens = false;  // The result is an unsharp mask made from the blur.
  Sharpening sharpening;
  bool is_even = false;  // On each axis all weights are the same.

  PIPELINE_HD float gain_x(int x, int width) const {
    return shrink_gain(row, window.x.size, row_total, window.left(x), width);
  }
  PIPELINE_HD float gain_y(int y, int height) const {
    return shrink_gain(column, window.y.size, column_total, window.top(y), height);
  }

  PIPELINE_HD Pixel operator()(const Source& source, int x, int y, int group) const {
    const auto at = [&](int i, int j) {
      return load_pixel(source, window.outside(), window.left(x) + i, window.top(y) + j, group);
    };
    Pixel sum;
    for (int i = 0; i < window.x.size; ++i) {
      Pixel line;
      for (int j = 0; j < window.y.size; ++j) line.add(at(i, j), column[j]);
      sum.add(line, row[i]);
    }
    const float gain =
        window.border == Border::shrink ? gain_x(x, source.width()) * gain_y(y, source.height()) : 1;
    const Pixel centre = at(window.x.before, window.y.before);
    for (int c = 0; c < kGroup; ++c) {
      sum[c] = sharpens ? sharpening(centre[c], sum[c] * gain) : sum[c] * gain;
      if (group * kGroup + c == kept_channel) sum[c] = centre[c];
    }
    return sum;
  }

  StencilShape cpu_shape() const {
    return {.window = window, .rows = kRunRows, .width = 384, .scratch_rows = kRunRows + 1};
  }
};

}  // namespace pipeline
