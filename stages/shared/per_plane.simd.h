#pragma once

#include "stages/cpu/simd.h"
#include "stages/shared/per_plane.h"

namespace pipeline {

template <typename Filter>
PIPELINE_HD void run_per_plane(const PerPlane<Filter>& kernel, const Block& block) {
  const Window& window = kernel.window;
  for (int c = 0; c < block.planes; ++c) {
    const std::ptrdiff_t plane = c * block.pitch;
    if (block.group * kGroup + c == kernel.kept_channel) {
      for (int n = 0; n < block.height; ++n) {
        __builtin_memcpy(block.out[n] + plane, block.in[n + window.y.before] + plane + window.x.before,
                         sizeof(float) * block.width);
      }
      continue;
    }
    for (int x = 0; x < block.width; x += kLanes) {
      Vec out[kRunRows];
      kernel.run([&](int i, int j) PIPELINE_INLINE { return load(block.in[j] + plane + x + i); }, out);
      PIPELINE_UNROLL
      for (int n = 0; n < kRunRows; ++n) store_lanes(block.out[n] + plane + x, out[n]);
    }
    for (int n = 0; n < block.height && window.border == Border::shrink; ++n) {
      for (int x = 0; x < block.width; ++x) {
        if (!window.is_cut(block.x + x, block.y + n, block.input)) {
          x = greater(x, block.input.width - window.x.after() - block.x - 1);
          continue;
        }
        const auto at = [&](int i, int j) PIPELINE_INLINE { return block.in[n + j][plane + x + i]; };
        block.out[n][plane + x] = kernel.pixel(at, block.x + x, block.y + n, block.input);
      }
    }
  }
}

}  // namespace pipeline
