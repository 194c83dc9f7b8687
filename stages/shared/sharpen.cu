#include "cuda/kernels/gather.cuh"
#include "stages/shared/sharpen.h"

namespace pipeline {

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const SharpenKernel& kernel) {
  gather_on_cuda(operands, context, kernel);
}

}  // namespace pipeline
