#pragma once

#include "runner/base/io_error.h"
#include "runner/frame/buffers.h"

// JPEG through libjpeg-turbo.
namespace pipeline {

// `format` is 8-bit grey or RGB, of the file's size; CMYK becomes RGB. Where libjpeg would warn and fill the
// rest with grey, this throws IoError. `fast_huffman` changes nothing but the speed.
Picture decode_jpeg(ByteView file, const ImageFormat& format, HostPool& pool, Warnings& warnings,
                    bool fast_huffman = true);

// A whole file with no metadata. `thorough` fits the Huffman codes to the picture.
Bytes encode_jpeg(const Picture& picture, const JpegSettings& settings, bool thorough);

}  // namespace pipeline
