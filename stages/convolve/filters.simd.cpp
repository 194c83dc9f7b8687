#include "stages/convolve/filters.h"
#include "stages/shared/per_plane.simd.h"

namespace pipeline {

template <>
void simd_kernel<kIsa>(const PerPlane<DenseFilter>& kernel, const Block& block) {
  run_per_plane(kernel, block);
}

template <>
void simd_kernel<kIsa>(const PerPlane<SobelFilter>& kernel, const Block& block) {
  run_per_plane(kernel, block);
}

}  // namespace pipeline
