#include "cuda/kernels/gather.cuh"
#include "stages/temporal/temporal_kernel.h"

namespace pipeline {

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const TemporalKernel& kernel) {
  gather_on_cuda(operands, context, kernel);
}

}  // namespace pipeline
