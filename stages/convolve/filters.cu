#include "stages/convolve/filters.h"
#include "stages/shared/per_plane.cuh"

namespace pipeline {

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const PerPlane<DenseFilter>& kernel) {
  per_plane_on_cuda(operands, context, kernel);
}

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const PerPlane<SobelFilter>& kernel) {
  per_plane_on_cuda(operands, context, kernel);
}

}  // namespace pipeline
