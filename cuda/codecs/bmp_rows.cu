#include "cuda/codecs/bmp_rows.h"
#include "cuda/runtime/error.h"
#include "runner/formats/device_forms.h"

namespace pipeline {
namespace {

// A block takes a row to the mirrored one, and fills it to its stride with zeros.
__global__ void flip_and_swap_kernel(const std::byte* __restrict__ from, std::size_t from_stride, Shape shape,
                                     std::byte* __restrict__ to, std::size_t to_stride) {
  from += blockIdx.x * from_stride;
  to += (shape.height - 1 - blockIdx.x) * to_stride;
  for (std::size_t x = threadIdx.x; x < shape.width; x += blockDim.x) {
    const std::size_t at = x * shape.channels;
    for (int channel = 0; channel < 3; ++channel) to[at + channel] = from[at + 2 - channel];
    if (shape.channels == 4) to[at + 3] = from[at + 3];
  }
  if (const std::size_t at = shape.row_samples() + threadIdx.x; at < to_stride) to[at] = std::byte{0};
}

void flip_and_swap(const std::byte* from, std::size_t from_stride, const Shape& shape, std::byte* to,
                   std::size_t to_stride, CUstream_st* stream) {
  flip_and_swap_kernel<<<shape.height, 256, 0, stream>>>(from, from_stride, shape, to, to_stride);
  check(cudaGetLastError());
}

}  // namespace

void bmp_rows_to_pixels(const std::byte* rows, const ImageFormat& format, std::byte* pixels,
                        CUstream_st* stream) {
  flip_and_swap(rows, bmp_stride(format), format.shape, pixels, format.row_bytes(), stream);
}

void pixels_to_bmp_rows(const std::byte* pixels, const ImageFormat& format, std::byte* rows,
                        CUstream_st* stream) {
  flip_and_swap(pixels, format.row_bytes(), format.shape, rows, bmp_stride(format), stream);
}

}  // namespace pipeline
