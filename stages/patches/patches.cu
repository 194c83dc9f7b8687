#include "stages/patches/nearest_kernel.h"
#include "stages/patches/weighted_kernel.h"
#include "stages/volume/slab.cuh"

namespace pipeline {

template <>
void cuda_kernel(const Operands& /*operands*/, CudaContext& context, const OnSlab<WeightedPatches>& kernel) {
  if (kernel.kernel.is_small_cube(kernel.slab)) return slab_on_cuda<VoxelBlock<4, 4, 3>>(kernel, context);
  if (kernel.kernel.is_flat) return slab_on_cuda<VoxelBlock<4, 1>>(kernel, context);
  slab_on_cuda<VoxelBlock<4, 4>>(kernel, context);
}

// Each voxel's heap takes shared memory, so larger blocks would leave too few threads to hide its latency.
template <>
void cuda_kernel(const Operands& /*operands*/, CudaContext& context, const OnSlab<NearestPatches>& kernel) {
  if (kernel.kernel.is_small_cube(kernel.slab)) return slab_on_cuda<VoxelBlock<1, 1, 3>>(kernel, context);
  slab_on_cuda<VoxelBlock<1, 1>>(kernel, context);
}

}  // namespace pipeline
