#pragma once

#include "runner/base/bytes.h"
#include "runner/frame/picture.h"

namespace pipeline {

struct JpegDecodeRequest {
  ByteView file;
  ImageFormat format;
  std::byte* pixels = nullptr;  // On the device, and aligned to 4 bytes.
  // Then decode_jpeg() would give the same pixels and no warning. Otherwise the pixels are rubbish, and the
  // host must decode the file.
  bool is_decoded = false;
};

}  // namespace pipeline
