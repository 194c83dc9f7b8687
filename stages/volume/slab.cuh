#pragma once

// The CUDA skeleton for volumes: a warp takes a run of voxels along x, and each thread a block of them in y
// and z. Loads go through the first-level cache, which serves neighbouring runs as a tile would.

#include <algorithm>

#include "cuda/kernels/launch.cuh"
#include "stages/volume/operation.h"

namespace pipeline {

inline constexpr int kSlabThreads = 128;

// Gives the slab its padded planes.
void pad_on_cuda(Slab& slab, CudaContext& context);

struct SlabGrid {
  int across;
  int down;
  int deep;
  int channels;

  PIPELINE_HD std::size_t count() const { return static_cast<std::size_t>(across) * down * deep * channels; }
};

// `memory` is null where shared memory holds the lanes' entries.
template <typename Block, typename Kernel>
__global__ void __launch_bounds__(kSlabThreads)
    slab_kernel(const __grid_constant__ OnSlab<Kernel> work, SlabGrid grid, std::uint64_t* memory) {
  const Slab& slab = work.slab;
  const std::size_t entries = static_cast<std::size_t>(work.kernel.entries()) * Block::kVoxels * kSlabThreads;
  std::uint64_t* own =
      memory == nullptr ? reinterpret_cast<std::uint64_t*>(shared_floats()) : memory + blockIdx.x * entries;
  for (std::size_t index = blockIdx.x; index < grid.count(); index += gridDim.x) {
    const std::size_t line = index / grid.across;
    const std::size_t layer = line / grid.down;
    const int x = static_cast<int>(index % grid.across * 32 + threadIdx.x % 32);
    const int y = static_cast<int>(line % grid.down * (kSlabThreads / 32) + threadIdx.x / 32) * Block::kRows;
    if (x >= slab.output.width || y >= slab.height) continue;
    const Voxel at{x, slab.first_y + y, slab.first_z + static_cast<int>(layer % grid.deep) * Block::kSlices,
                   static_cast<int>(layer / grid.deep)};
    work.kernel.template run<float, Block>(slab, at, {own + threadIdx.x, kSlabThreads});
  }
}

template <typename Block, typename Kernel>
void slab_on_cuda(OnSlab<Kernel> work, CudaContext& context) {
  constexpr std::size_t kMostBlocks = 1 << 30;
  constexpr std::size_t kMostScratch = std::size_t{128} << 20;
  pad_on_cuda(work.slab, context);
  const Slab& slab = work.slab;
  const SlabGrid grid{ceil_div(slab.output.width, 32),
                      ceil_div(slab.height, kSlabThreads / 32 * Block::kRows),
                      ceil_div(slab.depth, Block::kSlices), work.kernel.runs(slab.input)};
  const std::size_t bytes = sizeof(std::uint64_t) * work.kernel.entries() * Block::kVoxels * kSlabThreads;
  const bool is_shared = bytes <= context.shared_memory_limit();
  const std::size_t blocks = std::min(grid.count(), is_shared ? kMostBlocks : kMostScratch / bytes + 1);
  launch(slab_kernel<Block, Kernel>, static_cast<unsigned>(blocks), kSlabThreads, is_shared ? bytes : 0,
         context, work, grid,
         is_shared ? nullptr : static_cast<std::uint64_t*>(context.scratch(blocks * bytes)));
}

}  // namespace pipeline
