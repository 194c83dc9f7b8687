#include "cuda/kernels/stencil.cuh"
#include "stages/shared/shift.h"

namespace pipeline {
namespace {

// Moves the tile left by the columns that were loaded for alignment.
struct Realign {
  static constexpr int kThreads = 256;
  static constexpr int kBlocks = 4;

  __device__ void operator()(const Source& /*source*/, const StencilTile& work) const {
    if (work.in.data == work.tile.data) return;
    for_each_column_run(work, [&](int, const float* in, int, int, float (&out)[kRunRows]) {
      for (int n = 0; n < kRunRows; ++n) out[n] = in[n * work.in.pitch];
    });
  }
};

}  // namespace

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const ShiftKernel& kernel) {
  stencil_on_cuda(operands, context,
                  {{{1, -kernel.x}, {1, -kernel.y}, kernel.outside.border}, kernel.outside.fill}, Realign{});
}

}  // namespace pipeline
