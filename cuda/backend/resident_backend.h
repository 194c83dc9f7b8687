#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "runner/chain/backend.h"
#include "runner/frame/strided.h"

namespace pipeline {

// For images that are on a device already, and stay there. submit() queues a job's kernels on the calling
// thread and is done at once, so nothing that they measure comes back. Failures are JobErrors.
class ResidentBackend : public Backend {
 public:
  // Device memory that may outlive the backend.
  virtual std::shared_ptr<std::byte> allocate(std::size_t bytes) = 0;

  // What `work` queues follows all that is in the caller's `stream`, and precedes all that comes there later.
  // One thread has its turn at a time. submit() and the methods below are for `work` alone.
  virtual void take_turn(void* stream, bool waits, const std::function<void()>& work) = 0;

  virtual Picture allocate_picture(const ImageFormat& format) = 0;
  virtual void copy(const StridedCopy& copy) = 0;
  // Fills picture.bytes, and waits for that.
  virtual void download(Picture& picture) = 0;
};

std::unique_ptr<ResidentBackend> make_resident_backend(HostPool& pool, int device);

}  // namespace pipeline
