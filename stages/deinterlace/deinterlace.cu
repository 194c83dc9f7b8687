#include "cuda/kernels/gather.cuh"
#include "stages/deinterlace/deinterlace_kernel.h"

namespace pipeline {

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const DeinterlaceKernel& kernel) {
  gather_on_cuda(operands, context, kernel);
}

}  // namespace pipeline
