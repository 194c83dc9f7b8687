#include "stages/cpu/simd.h"
#include "stages/deinterlace/deinterlace_kernel.h"

namespace pipeline {

template <>
void simd_kernel<kIsa>(const DeinterlaceKernel& kernel, const Block& block) {
  for (int c = 0; c < block.planes; ++c) {
    for (int x = 0; x < block.width; x += kLanes) {
      const auto at = [&](int frame, int row) PIPELINE_INLINE {
        return load(block.in[row + DeinterlaceKernel::kReach] + (frame * kGroup + c) * block.pitch + x);
      };
      store_lanes(block.out[0] + c * block.pitch + x,
                  block.y % 2 == kernel.kept_parity ? at(0, 0) : kernel.fill<Vec>(at));
    }
  }
}

}  // namespace pipeline
