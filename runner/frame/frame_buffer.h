#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "runner/frame/picture.h"

namespace pipeline {

// A decoded frame that the jobs of its neighbours read too. It must not outlive a backend that has seen it.
struct FrameBuffer {
  Picture picture;

  // For backends: held while one copies the picture to a device or decodes it in place.
  std::mutex mutex;
  std::map<const void*, std::shared_ptr<std::byte>> copies;  // By device.
};

}  // namespace pipeline
