#pragma once

#include <algorithm>

#include "runner/frame/picture.h"

namespace pipeline {

inline Picture copy_of(const Picture& picture, HostPool& pool) {
  Picture copy = {picture.format, picture.encoding, pool.allocate(picture.bytes.size()), picture.yuv};
  copy.blocks = picture.blocks;
  copy.card_planes = picture.card_planes;
  std::copy_n(picture.bytes.data(), copy.bytes.size(), copy.bytes.data());
  return copy;
}

}  // namespace pipeline
