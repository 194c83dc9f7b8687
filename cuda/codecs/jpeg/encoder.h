#pragma once

#include <optional>

#include "cuda/codecs/codec_stream.h"
#include "runner/frame/picture.h"

namespace pipeline {

// Gives Encoding::jpeg, with the coefficients of encode_jpeg(). `pixels` are on the device.
// Gives nothing unless they are 8-bit grey or RGB, and for some of over 350 megapixels. Waits.
std::optional<Picture> encode_jpeg_on_device(CodecStream& stream, const std::byte* pixels,
                                             const ImageFormat& format, const JpegSettings& settings);

}  // namespace pipeline
