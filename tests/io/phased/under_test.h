#pragma once

#include <optional>
#include <vector>

#include "cuda/codecs/jpeg/decode_request.h"
#include "runner/frame/buffers.h"

// on_twin.cpp and on_device.cpp each define these. They give nothing where the host would have to step in.
namespace pipeline::test {

std::optional<Picture> inflated(const Picture& packed, HostPool& pool);
std::optional<Picture> deflated(const Picture& picture, const RowBlocks& blocks, HostPool& pool);
// As one batch. The requests need no pixels.
std::vector<std::optional<Picture>> decoded_jpegs(std::vector<JpegDecodeRequest> requests, HostPool& pool);
std::optional<Picture> encoded_jpeg(const Picture& picture, const JpegSettings& settings, HostPool& pool);

inline std::optional<Picture> decoded_jpeg(ByteView file, const ImageFormat& format, HostPool& pool) {
  return std::move(decoded_jpegs({{file, format}}, pool).front());
}

}  // namespace pipeline::test
