#pragma once

#include "runner/formats/video/yuv.h"
#include "runner/frame/decoder_card.h"

struct CUstream_st;

// Between Encoding::yuv and pixels, both on the device. Each queues its work.
namespace pipeline {

void surface_to_yuv(const VideoSurface& surface, const YuvPlanes& planes, std::byte* yuv,
                    CUstream_st* stream);
void yuv_to_pixels(const YuvPlanes& planes, const std::byte* yuv, std::byte* pixels, CUstream_st* stream);
void pixels_to_yuv(const YuvPlanes& planes, const std::byte* pixels, std::byte* yuv, CUstream_st* stream);

}  // namespace pipeline
