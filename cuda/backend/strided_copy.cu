#include <algorithm>

#include "cuda/backend/strided_copy.h"
#include "cuda/runtime/error.h"

namespace pipeline {
namespace {

constexpr int kThreads = 256;
constexpr int kMostBlocksInRow = 64;

__global__ void strided_copy_kernel(const StridedCopy copy) {
  for (unsigned x = blockIdx.y * blockDim.x + threadIdx.x; x < copy.shape.width; x += gridDim.y * blockDim.x)
    copy.copy_pixel(static_cast<int>(blockIdx.x), static_cast<int>(x));
}

}  // namespace

void copy_on_device(const StridedCopy& copy, CUstream_st* stream) {
  const dim3 grid(copy.shape.rows(), std::min((copy.shape.width - 1) / kThreads + 1, kMostBlocksInRow));
  strided_copy_kernel<<<grid, kThreads, 0, stream>>>(copy);
  check(cudaGetLastError());
}

}  // namespace pipeline
