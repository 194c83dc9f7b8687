#pragma once

#include "runner/backend/picture.h"
#include "runner/codec/bytes.h"

namespace pipeline {

inline std::uint8_t* data_of(const HostBuffer& buffer) {
  return reinterpret_cast<std::uint8_t*>(buffer.data());
}

inline ByteView view_of(const HostBuffer& buffer) { return {data_of(buffer), buffer.size()}; }

inline Picture allocate_picture(const ImageFormat& format, HostPool& pool) {
  return {format, Encoding::pixels, pool.allocate(format.bytes())};
}

}  // namespace pipeline
