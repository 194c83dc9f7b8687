#include "cuda/kernels/gather.cuh"
#include "stages/shared/channel_gather.h"

namespace pipeline {

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const ChannelGatherKernel& kernel) {
  gather_on_cuda(operands, context, kernel);
}

}  // namespace pipeline
