#include "stages/rank/filters.h"
#include "stages/shared/per_plane.cuh"

namespace pipeline {

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const PerPlane<MedianFilter>& kernel) {
  per_plane_on_cuda(operands, context, kernel);
}

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const PerPlane<ExtremeFilter>& kernel) {
  per_plane_on_cuda(operands, context, kernel);
}

}  // namespace pipeline
