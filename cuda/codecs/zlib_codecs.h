#pragma once

#include <optional>

#include "cuda/codecs/codec_stream.h"
#include "runner/frame/picture.h"

// The codecs that are built on inflate/ and deflate/. `pixels` are on the device, and both functions wait.
namespace pipeline {

// From Encoding::png_stream or Encoding::row_blocks. False leaves it to the host.
bool inflate_on_device(CodecStream& stream, const Picture& picture, std::byte* pixels);

// To Encoding::row_blocks. Nothing leaves it to the host.
std::optional<Picture> deflate_on_device(CodecStream& stream, const std::byte* pixels,
                                         const ImageFormat& format, const RowBlocks& blocks);

}  // namespace pipeline
