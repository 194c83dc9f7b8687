#include "cuda/kernels/stencil.cuh"
#include "stages/bilateral/bilateral_kernel.h"

namespace pipeline {
namespace {

constexpr int kRows = 4;

struct BilateralTile {
  static constexpr int kThreads = 256;
  static constexpr int kBlocks = 4;

  BilateralKernel kernel;

  __device__ __forceinline__ void operator()(const Source& /*source*/, const StencilTile& work) const {
    const int x = static_cast<int>(threadIdx.x) % 64;
    const int y = static_cast<int>(threadIdx.x) / 64 * kRows;
    with_channel_count(work.planes, [&]<int kPlanes>() {
      const BilateralRun<kPlanes, kRows, float> run(
          kernel, [&](int c, int i, int j) { return *work.in.at(c, y + j, x + i); });
      __syncthreads();
#pragma unroll
      for (int i = 0; i < kPlanes * kRows; ++i)
        *work.tile.at(i / kRows, y + i % kRows, x) = run.result(i / kRows, i % kRows);
    });
  }
};

}  // namespace

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const BilateralKernel& kernel) {
  const StencilLayout layout{.window = kernel.window,
                             .fill = kernel.outside().fill,
                             .most_rows = 4 * kRows,
                             .least_rows = 4 * kRows};
  if (!try_stencil_on_cuda(operands, context, layout, BilateralTile{kernel}))
    gather_on_cuda(operands, context, kernel);
}

}  // namespace pipeline
