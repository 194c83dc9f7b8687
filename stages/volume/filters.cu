#include "stages/volume/filter_kernel.h"
#include "stages/volume/slab.cuh"

namespace pipeline {

template <>
void cuda_kernel(const Operands& /*operands*/, CudaContext& context, const OnSlab<VolumeFilter>& kernel) {
  slab_on_cuda<VoxelBlock<1, 1>>(kernel, context);
}

}  // namespace pipeline
