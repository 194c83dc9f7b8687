#pragma once

#include <cstdint>

#include "runner/backend/host_pool.h"
#include "stages/core/image.h"

namespace pipeline {

// The form in which an image passes between a codec and a backend. A backend with its own codecs takes
// and gives the smaller forms, so that pixels need not cross the bus.
enum class Encoding : std::uint8_t { pixels };

struct Picture {
  ImageFormat format;
  Encoding encoding = Encoding::pixels;
  HostBuffer bytes;
};

}  // namespace pipeline
