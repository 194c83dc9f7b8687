#include "cuda/kernels/gather.cuh"
#include "stages/images/lettering.h"
#include "stages/images/mean.h"

namespace pipeline {

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const StripSum& kernel) {
  gather_on_cuda(operands, context, kernel);
}

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const LetteringKernel& kernel) {
  gather_on_cuda(operands, context, kernel);
}

}  // namespace pipeline
