#include "cuda/codecs/yuv_planes.h"
#include "cuda/runtime/error.h"

namespace pipeline {
namespace {

constexpr int kThreads = 256;

// A block takes a row.
__global__ void to_rgb_kernel(YuvPlanes planes, const std::byte* yuv, float* rgb) {
  for (int x = threadIdx.x; x < planes.width(0); x += kThreads) planes.to_rgb(yuv, x, blockIdx.x, rgb);
}

__global__ void from_rgb_kernel(YuvPlanes planes, const float* rgb, std::byte* yuv) {
  for (int x = threadIdx.x; x < planes.width(1); x += kThreads) planes.from_rgb(rgb, x, blockIdx.x, yuv);
}

}  // namespace

void yuv_to_pixels(const YuvPlanes& planes, const std::byte* yuv, std::byte* pixels, CUstream_st* stream) {
  to_rgb_kernel<<<planes.height(0), kThreads, 0, stream>>>(planes, yuv, reinterpret_cast<float*>(pixels));
  check(cudaGetLastError());
}

void pixels_to_yuv(const YuvPlanes& planes, const std::byte* pixels, std::byte* yuv, CUstream_st* stream) {
  from_rgb_kernel<<<planes.height(1), kThreads, 0, stream>>>(planes, reinterpret_cast<const float*>(pixels),
                                                             yuv);
  check(cudaGetLastError());
}

}  // namespace pipeline
