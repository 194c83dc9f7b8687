#pragma once

#include <cstddef>

#include "stages/core/image.h"

struct CUstream_st;

// Between Encoding::bmp_rows and pixels, both on the device. Each queues its work.
namespace pipeline {

void bmp_rows_to_pixels(const std::byte* rows, const ImageFormat& format, std::byte* pixels,
                        CUstream_st* stream);
void pixels_to_bmp_rows(const std::byte* pixels, const ImageFormat& format, std::byte* rows,
                        CUstream_st* stream);

}  // namespace pipeline
