#include "cuda/codecs/jpeg_color.h"
#include "cuda/runtime/error.h"

namespace pipeline {
namespace {

constexpr int kThreads = 256;

__global__ void convert_planes_kernel(JpegPlanes planes, std::uint8_t* pixels) {
  const int x = blockIdx.x * kThreads + threadIdx.x;
  const int y = blockIdx.y;
  if (x >= planes.shape.width) return;
  convert_pixel(planes, x, y, pixels + y * planes.shape.row_samples() + x * planes.shape.channels);
}

}  // namespace

void convert_planes(const JpegPlanes& planes, std::byte* pixels, CUstream_st* stream) {
  const dim3 blocks((planes.shape.width + kThreads - 1) / kThreads, planes.shape.height);
  convert_planes_kernel<<<blocks, kThreads, 0, stream>>>(planes, reinterpret_cast<std::uint8_t*>(pixels));
  check(cudaGetLastError());
}

}  // namespace pipeline
