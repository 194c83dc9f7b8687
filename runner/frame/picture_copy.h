#pragma once

#include <cstring>

#include "runner/frame/picture.h"

namespace pipeline {

inline Picture copy_of(const Picture& picture, HostPool& pool) {
  Picture copy = {picture.format, picture.encoding, pool.allocate(picture.bytes.size()), picture.yuv};
  copy.blocks = picture.blocks;
  std::memcpy(copy.bytes.data(), picture.bytes.data(), copy.bytes.size());
  return copy;
}

}  // namespace pipeline
