#include "cuda/kernels/launch.cuh"
#include "stages/pca/floor_kernel.h"
#include "stages/pca/mppca_kernel.h"

namespace pipeline {
namespace {

using pca::kRowThreads;
using pca::Triple;

// A block takes one row of voxels.
template <bool kStores, typename Kernel>
__global__ void move_voxels(const __grid_constant__ Kernel kernel, int first_z) {
  const auto row = static_cast<int>(blockIdx.x);
  for (auto x = static_cast<int>(threadIdx.x); x < kernel.rows.x.length; x += kRowThreads) {
    const Triple voxel{x, row % kernel.rows.y.length, first_z + row / kernel.rows.y.length};
    if constexpr (kStores) {
      pca::store_if_asked(kernel, voxel);
    } else {
      kernel.load(voxel);
    }
  }
}

// A block takes one row of patches at a time, and a thread one patch.
template <typename Kernel>
__global__ void __launch_bounds__(kRowThreads)
    run_phase(const __grid_constant__ Kernel kernel, int phase, float* memory) {
  const pca::PatchRows& rows = kernel.rows;
  const pca::LaneVector<float> own{memory + std::size_t{blockIdx.x} * kRowThreads * kernel.lane_floats() +
                                   threadIdx.x};
  for (auto index = static_cast<int>(blockIdx.x); index < rows.rows_in(phase);
       index += static_cast<int>(gridDim.x)) {
    Triple start = rows.row_start(phase, index);
    if (!rows.is_needed(start)) continue;
    for (int first = 0; first <= rows.x.last(); first += kRowThreads) {
      start.x = first + static_cast<int>(threadIdx.x);
      const bool has_patch = start.x <= rows.x.last();
      if (has_patch) kernel.fit(start, own);
      for (int part = 0; part < kernel.parts(); ++part) {
        if (has_patch) kernel.add(start, own, part);
        __syncthreads();
      }
    }
  }
}

template <typename Kernel>
void patches_on_cuda(Kernel kernel, CudaContext& context) {
  pca::PatchRows& rows = kernel.rows;
  rows.data = static_cast<float*>(context.scratch(sizeof(float) * rows.floats()));
  check(cudaMemsetAsync(rows.data, 0, sizeof(float) * rows.floats(), context.stream()));
  launch(move_voxels<false, Kernel>, (rows.end_held() - rows.first_held()) * rows.y.length, kRowThreads, 0,
         context, kernel, rows.first_held());
  const int blocks = pca::cuda_blocks(kernel);
  auto* memory =
      static_cast<float*>(context.scratch(sizeof(float) * blocks * kRowThreads * kernel.lane_floats()));
  for (int phase = 0; phase < rows.phases(); ++phase)
    launch(run_phase<Kernel>, blocks, kRowThreads, 0, context, kernel, phase, memory);
  launch(move_voxels<true, Kernel>, (rows.end_z - rows.first_z) * rows.y.length, kRowThreads, 0, context,
         kernel, rows.first_z);
}

constexpr int kVoters = 512;

__global__ void __launch_bounds__(kVoters) test_floor(const __grid_constant__ pca::FloorKernel kernel) {
  __shared__ int histogram[pca::FloorKernel::kBins];
  if (threadIdx.x < pca::FloorKernel::kBins) histogram[threadIdx.x] = 0;
  __syncthreads();
  for (auto box = static_cast<int>(threadIdx.x); box < kernel.boxes.product(); box += kVoters)
    atomicAdd(&histogram[kernel.bin_of(box)], 1);
  __syncthreads();
  if (threadIdx.x == 0) kernel.decide(histogram);
}

}  // namespace

template <>
void cuda_kernel(const Operands& /*operands*/, CudaContext& context, const pca::MppcaKernel& kernel) {
  patches_on_cuda(kernel, context);
}

template <>
void cuda_kernel(const Operands& /*operands*/, CudaContext& context, const pca::GroupsKernel& kernel) {
  patches_on_cuda(kernel, context);
}

template <>
void cuda_kernel(const Operands& /*operands*/, CudaContext& context, const pca::FloorKernel& kernel) {
  launch(test_floor, 1, kVoters, 0, context, kernel);
}

}  // namespace pipeline
