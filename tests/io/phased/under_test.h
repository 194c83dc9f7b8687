#pragma once

#include <optional>
#include <vector>

#include "cuda/codecs/jpeg/requests.h"
#include "runner/frame/buffers.h"

// on_twin.cpp and on_device.cpp each define these. They give nothing where the host would have to step in.
namespace pipeline::test {

std::optional<Picture> inflated(const Picture& packed, HostPool& pool);
std::optional<Picture> deflated(const Picture& picture, const RowBlocks& blocks, HostPool& pool);
// As one batch. The requests need no pixels.
std::vector<std::optional<Picture>> decoded_jpegs(std::vector<JpegDecodeRequest> requests, HostPool& pool);
// As one batch. The requests' pixels are on the host.
void encode_jpegs(std::span<JpegEncodeRequest> requests, HostPool& pool);

inline std::optional<Picture> decoded_jpeg(ByteView file, const ImageFormat& format, HostPool& pool) {
  return std::move(decoded_jpegs({{file, format}}, pool).front());
}

inline std::optional<Picture> encoded_jpeg(const Picture& picture, const JpegSettings& settings,
                                           HostPool& pool) {
  JpegEncodeRequest request = {picture.bytes.data(), picture.format, settings};
  encode_jpegs({&request, 1}, pool);
  return std::move(request.file);
}

}  // namespace pipeline::test
