#pragma once

#include <span>

#include "runner/frame/picture.h"

namespace pipeline {

// From one row to the next in Encoding::bmp_rows.
PIPELINE_HD std::size_t bmp_stride(const ImageFormat& format) { return (format.row_bytes() + 3) / 4 * 4; }

// For an input that was left for a device to decode, when the host must do so after all.
void decode_on_host(Picture& picture, HostPool& pool);

// Likewise, unless its encoding is one of those.
void decode_unless_accepted(Picture& picture, std::span<const Encoding> accepted, HostPool& pool);

// From float RGB.
Picture encode_yuv(const Picture& picture, const YuvLayout& layout, HostPool& pool);

}  // namespace pipeline
