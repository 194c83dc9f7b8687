#pragma once

#include "cuda/codecs/codec_stream.h"
#include "runner/base/bytes.h"
#include "runner/frame/picture.h"

namespace pipeline {

// Takes the files that as_baseline_jpeg() does. True means that decode_jpeg() would give the same pixels and
// no warning. False means that the host must decode this file, and leaves rubbish in `pixels`, which are on
// the device and aligned to 4 bytes. Waits.
bool decode_jpeg_on_device(CodecStream& stream, ByteView file, const ImageFormat& format, std::byte* pixels);

}  // namespace pipeline
