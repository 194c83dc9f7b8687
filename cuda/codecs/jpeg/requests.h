#pragma once

#include <optional>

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

struct JpegEncodeRequest {
  const std::byte* pixels = nullptr;  // On the device.
  ImageFormat format;
  JpegSettings settings;
  // Encoding::jpeg, with the coefficients of encode_jpeg(). There is none unless the pixels are 8-bit grey or
  // RGB, nor for some of over 350 megapixels.
  std::optional<Picture> file;
};

}  // namespace pipeline
