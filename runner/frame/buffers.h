#pragma once

#include "runner/base/bytes.h"
#include "runner/frame/picture.h"

namespace pipeline {

inline std::uint8_t* data_of(const HostBuffer& buffer) {
  return reinterpret_cast<std::uint8_t*>(buffer.data());
}

inline ByteView view_of(const HostBuffer& buffer) { return {data_of(buffer), buffer.size()}; }

inline Picture allocate_picture(const ImageFormat& format, HostPool& pool) {
  return {format, Encoding::pixels, pool.allocate(format.bytes())};
}

}  // namespace pipeline
