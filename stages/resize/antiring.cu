#include "cuda/kernels/gather.cuh"
#include "stages/resize/antiring.h"

namespace pipeline {

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const AntiringKernel& kernel) {
  gather_on_cuda(operands, context, kernel);
}

}  // namespace pipeline
