#pragma once

#include <optional>

#include "runner/frame/buffers.h"

// on_twin.cpp and on_device.cpp each define these. They give nothing where the host would have to step in.
namespace pipeline::test {

std::optional<Picture> inflated(const Picture& packed, HostPool& pool);
std::optional<Picture> deflated(const Picture& picture, const RowBlocks& blocks, HostPool& pool);
std::optional<Picture> decoded_jpeg(ByteView file, const ImageFormat& format, HostPool& pool);
std::optional<Picture> encoded_jpeg(const Picture& picture, const JpegSettings& settings, HostPool& pool);

}  // namespace pipeline::test
