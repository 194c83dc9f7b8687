#include "stages/volume/slab.cuh"

namespace pipeline {
namespace {

// A warp for each padded row.
__global__ void pad_kernel(const __grid_constant__ Slab slab, std::size_t rows) {
  const std::size_t row = std::size_t{blockIdx.x} * (kSlabThreads / 32) + threadIdx.x / 32;
  if (row >= rows) return;
  const std::size_t slice = row / slab.padded_rows;
  const float* from =
      slab.source_row(static_cast<int>(row % slab.padded_rows), static_cast<int>(slice % slab.padded_slices));
  const auto channel = static_cast<int>(slice / slab.padded_slices);
  for (int column = static_cast<int>(threadIdx.x % 32); column < slab.pitch; column += 32)
    slab.padded[row * slab.pitch + column] = slab.padded_value(from, column, channel);
}

}  // namespace

void pad_on_cuda(Slab& slab, CudaContext& context) {
  slab.padded = static_cast<float*>(context.scratch(sizeof(float) * slab.padded_floats()));
  const std::size_t rows = slab.padded_floats() / slab.pitch;
  launch(pad_kernel, static_cast<unsigned>(rows / (kSlabThreads / 32) + 1), kSlabThreads, 0, context, slab,
         rows);
}

}  // namespace pipeline
