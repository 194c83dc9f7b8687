#include "stages/convolve/filters.h"
#include "stages/shared/per_plane.cuh"
#include "stages/shared/small_convolution.cuh"

namespace pipeline {

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const PerPlane<DenseFilter>& kernel) {
  const auto weight = [&](int i, int j) { return kernel.unrolled[i * kernel.unrolled_side() + j]; };
  if (kernel.kept_channel < 0 && try_small_convolution(operands, context, kernel.window, weight)) return;
  per_plane_on_cuda(operands, context, kernel);
}

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const PerPlane<SobelFilter>& kernel) {
  per_plane_on_cuda(operands, context, kernel);
}

}  // namespace pipeline
