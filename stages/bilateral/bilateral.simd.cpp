#include "stages/bilateral/bilateral_kernel.h"
#include "stages/cpu/simd.h"

namespace pipeline {

template <>
void simd_kernel<kIsa>(const BilateralKernel& kernel, const Block& block) {
  constexpr int kRows = 2;
  with_channel_count(block.planes, [&]<int kPlanes>() PIPELINE_INLINE {
    for (int x = 0; x < block.width; x += kLanes) {
      const auto at = [&](int c, int i, int j)
                          PIPELINE_INLINE { return load(block.in[j] + c * block.pitch + x + i); };
      const BilateralRun<kPlanes, kRows, Vec> run(kernel, at);
      PIPELINE_UNROLL
      for (int i = 0; i < kPlanes * kRows; ++i)
        store_lanes(block.out[i % kRows] + i / kRows * block.pitch + x, run.result(i / kRows, i % kRows));
    }
  });
}

}  // namespace pipeline
