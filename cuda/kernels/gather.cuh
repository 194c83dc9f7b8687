#pragma once

// One thread a pixel, running an operation's plain function: for work with no reuse between pixels, and for
// windows too large for shared memory.

#include "cuda/kernels/launch.cuh"

namespace pipeline {

template <typename Plain>
__global__ void gather_kernel(const __grid_constant__ Source source, const __grid_constant__ Sink sink,
                              Tiling tiling, const __grid_constant__ Plain plain) {
  const int x = tiling.origin().x + static_cast<int>(threadIdx.x) % tiling.width;
  const int y = tiling.origin().y + static_cast<int>(threadIdx.x) / tiling.width;
  if (x < sink.width() && y < sink.end_row())
    store_pixel(sink, x, y, tiling.group(), plain(source, x, y, tiling.group()));
}

template <typename Plain>
void gather_on_cuda(const Operands& operands, CudaContext& context, const Plain& plain) {
  const Tiling tiling(16, 8, operands.sink);
  launch(gather_kernel<Plain>, tiling.grid(), tiling.width * tiling.height, 0, context, operands.sources[0],
         operands.sink, tiling, plain);
}

}  // namespace pipeline
