#pragma once

#include "stages/cpu/stencil.h"

namespace pipeline {

// The mean or median of each sample over several frames.
struct TemporalKernel {
  Window window;
  bool is_median = false;
  int other_count = 0;
  const Source* others = nullptr;

  template <typename V>
  PIPELINE_HD V combine(V (&values)[2 * kMostFramesEachWay + 1]) const {
    for (int i = 1; i <= other_count; ++i) {
      if (!is_median) values[0] += values[i];
      for (int j = i; j > 0 && is_median; --j) {
        const V low = lesser(values[j - 1], values[j]);
        values[j] = greater(values[j - 1], values[j]);
        values[j - 1] = low;
      }
    }
    if (!is_median) return values[0] / static_cast<float>(other_count + 1);
    return 0.5F * values[other_count / 2] + 0.5F * values[(other_count + 1) / 2];
  }

  PIPELINE_HD Pixel operator()(const Source& source, int x, int y, int group) const {
    float values[kGroup][2 * kMostFramesEachWay + 1];
    for (int i = 0; i <= other_count; ++i) {
      const Pixel pixel = load_pixel(i == 0 ? source : others[i - 1], {}, x, y, group);
      for (int c = 0; c < kGroup; ++c) values[c][i] = pixel[c];
    }
    Pixel result;
    for (int c = 0; c < channels_in_group(source.channels, group); ++c) result[c] = combine(values[c]);
    return result;
  }

  StencilShape cpu_shape() const { return {.window = window, .sources = other_count + 1}; }
};

}  // namespace pipeline
