#pragma once

#include "stages/cpu/stencil.h"

namespace pipeline {

// The Kernel for a filter that treats each channel alone. at(i, j) reads from the corner of a window, and
// Filter supplies
//   window, loaded_window()     its footprint, and that which run() reads,
//   pixel(at, x, y, input)      the plain arithmetic,
//   run(at, out)                kRunRows pixels down a column, on floats or vectors, where no window is cut.
template <typename Filter>
struct PerPlane : Filter {
  int kept_channel = -1;  // Copied, not filtered.

  PIPELINE_HD Pixel operator()(const Source& source, int x, int y, int group) const {
    const Window& window = Filter::window;
    Pixel result;
    const int planes = channels_in_group(source.channels, group);
    PIPELINE_NO_UNROLL
    for (int c = 0; c < planes; ++c) {
      const auto at = [&](int i, int j) {
        return load_pixel(source, window.outside(), window.left(x) + i, window.top(y) + j, group)[c];
      };
      result[c] = group * kGroup + c == kept_channel ? at(window.x.before, window.y.before)
                                                     : Filter::pixel(at, x, y, source.view.format.shape);
    }
    return result;
  }

  StencilShape cpu_shape() const { return {.window = Filter::loaded_window(), .rows = kRunRows}; }
};

}  // namespace pipeline
