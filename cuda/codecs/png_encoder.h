#pragma once

#include "cuda/codecs/codec_stream.h"
#include "runner/frame/picture.h"

namespace pipeline {

// Gives Encoding::png_data, with the stream that the CPU's fast coder makes of the same pixels. Waits.
Picture encode_png(CodecStream& stream, const std::byte* pixels, const ImageFormat& format);

}  // namespace pipeline
