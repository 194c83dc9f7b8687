#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "runner/frame/picture.h"

namespace pipeline {

// A picture that several jobs read, with its copies on the devices. It must not outlive a backend that has
// seen it.
struct FrameBuffer {
  Picture picture;

  // For backends: held while one copies the picture to or from a device, or decodes it in place.
  std::mutex mutex;
  std::map<const void*, std::shared_ptr<std::byte>> copies;  // By device.
};

}  // namespace pipeline
