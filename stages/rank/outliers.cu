#include "cuda/kernels/gather.cuh"
#include "stages/rank/outliers.h"

namespace pipeline {

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const OutlierKernel& kernel) {
  gather_on_cuda(operands, context, kernel);
}

}  // namespace pipeline
