#pragma once

#include "runner/frame/buffers.h"

namespace pipeline {

// From the joined IDAT chunks of a PNG that is not interlaced. Throws IoError.
Picture decode_png_stream(ByteView stream, const ImageFormat& format, HostPool& pool);

}  // namespace pipeline
