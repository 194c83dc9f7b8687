#pragma once

#include <cuda_runtime.h>

#include "cuda/runtime/error.h"
#include "stages/core/operation.h"

namespace pipeline {

// Which tile and group of channels a block has. Blocks are numbered along x alone, the one axis of a grid
// that is long enough for any image.
struct Tiling {
  int width = 0;
  int height = 0;
  int across = 0;
  int down = 0;
  int first_row = 0;
  int groups = 0;
  std::uint64_t reciprocal = 0;  // Of `across`; a division would cost each thread 20 instructions.

  Tiling(int tile_width, int tile_height, int image_width, RowRange rows, int channels)
      : width(tile_width),
        height(tile_height),
        across(ceil_div(image_width, tile_width)),
        down(ceil_div(rows.count, tile_height)),
        first_row(rows.first),
        groups(group_count(channels)),
        reciprocal(((std::uint64_t{1} << 63) + across - 1) / across) {}
  Tiling(int tile_width, int tile_height, const Sink& sink)
      : Tiling(tile_width, tile_height, sink.width(), sink.view.rows, sink.channels) {}

  dim3 grid() const { return {static_cast<unsigned>(across) * down, static_cast<unsigned>(groups)}; }
  __device__ int group() const { return static_cast<int>(blockIdx.y); }
  __device__ int2 origin() const {
    const auto row = static_cast<unsigned>(__umul64hi(2 * blockIdx.x, reciprocal));
    return {static_cast<int>(blockIdx.x - row * across) * width, first_row + static_cast<int>(row) * height};
  }
};

__device__ __forceinline__ float* shared_floats() {
  extern __shared__ float4 shared_quads[];
  return reinterpret_cast<float*>(shared_quads);
}

template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, int threads, std::size_t shared_bytes,
            CudaContext& context, const Arguments&... arguments) {
  constexpr std::size_t kDefaultLimit = std::size_t{48} << 10;
  if (shared_bytes > kDefaultLimit) {
    // Always to the same value, since other lanes launch this kernel at the same time.
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(context.shared_memory_limit())));
  }
  kernel<<<grid, threads, shared_bytes, context.stream()>>>(arguments...);
  check(cudaGetLastError());
}

}  // namespace pipeline
