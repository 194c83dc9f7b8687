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

// A block takes a row of one plane.
template <typename Sample>
__global__ void from_surface_kernel(const __grid_constant__ VideoSurface surface, YuvPlanes planes,
                                    Sample* yuv) {
  const int plane = static_cast<int>(blockIdx.y);
  const int y = static_cast<int>(blockIdx.x);
  if (y >= planes.height(plane)) return;
  const VideoSurface::Plane from = surface.planes[plane];
  const int width = planes.width(plane);
  Sample* row = yuv + planes.start(plane) + static_cast<std::size_t>(y) * width;
  for (int x = threadIdx.x; x < width; x += kThreads)
    row[x] = *reinterpret_cast<const Sample*>(from.first + y * from.row_step + x * from.sample_step) >>
             surface.shift;
}

}  // namespace

void surface_to_yuv(const VideoSurface& surface, const YuvPlanes& planes, std::byte* yuv,
                    CUstream_st* stream) {
  const dim3 rows(planes.height(0), 3);
  if (planes.sample_bytes() == 1) {
    from_surface_kernel<<<rows, kThreads, 0, stream>>>(surface, planes, reinterpret_cast<std::uint8_t*>(yuv));
  } else {
    from_surface_kernel<<<rows, kThreads, 0, stream>>>(surface, planes,
                                                       reinterpret_cast<std::uint16_t*>(yuv));
  }
  check(cudaGetLastError());
}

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
