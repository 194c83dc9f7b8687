#include "cuda/kernels/gather.cuh"
#include "stages/geometry/warp.h"

namespace pipeline {

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const WarpKernel& kernel) {
  gather_on_cuda(operands, context, kernel);
}

}  // namespace pipeline
