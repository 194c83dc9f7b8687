#pragma once

#include <span>

#include "runner/base/io_error.h"
#include "runner/frame/picture.h"

namespace pipeline {

// From one row to the next in Encoding::bmp_rows.
PIPELINE_HD std::size_t bmp_stride(const ImageFormat& format) { return (format.row_bytes() + 3) / 4 * 4; }

// From Encoding::card_yuv to Encoding::yuv. Any other picture stays as it is.
void take_off_card(Picture& picture, HostPool& pool);

// For an input that was left for a device to decode, when the host must do so after all. Throws IoError
// if it is damaged. Only a file that is one job's own input can bring warnings.
Warnings decode_on_host(Picture& picture, HostPool& pool);

// Likewise, unless its encoding is one of those.
Warnings decode_unless_accepted(Picture& picture, std::span<const Encoding> accepted, HostPool& pool);

// From float RGB.
Picture encode_yuv(const Picture& picture, const YuvLayout& layout, HostPool& pool);
// Gives planes this layout, if it differs from theirs in no more than depth and range, and returns whether it
// did. A way through RGB would blur their chroma.
bool change_yuv_levels(Picture& picture, const YuvLayout& layout, HostPool& pool);

}  // namespace pipeline
