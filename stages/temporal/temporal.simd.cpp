#include "stages/cpu/simd.h"
#include "stages/temporal/temporal_kernel.h"

namespace pipeline {

template <>
void simd_kernel<kIsa>(const TemporalKernel& kernel, const Block& block) {
  Vec values[2 * kMostFramesEachWay + 1] = {};
  for (int c = 0; c < block.planes; ++c) {
    for (int x = 0; x < block.width; x += kLanes) {
      for (int i = 0; i <= kernel.other_count; ++i)
        values[i] = load(block.in[0] + (i * kGroup + c) * block.pitch + x);
      store_lanes(block.out[0] + c * block.pitch + x, kernel.combine(values));
    }
  }
}

}  // namespace pipeline
