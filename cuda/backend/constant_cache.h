#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "cuda/runtime/owners.h"

namespace pipeline {

// One device's copies of large constants, found by the host object's identity. Thread-safe.
class ConstantCache {
 public:
  using Bytes = std::shared_ptr<const std::vector<std::byte>>;

  // The device must be current. Waits for the first upload, so that every stream may read the result.
  const void* find_or_upload(const Bytes& bytes, cudaMemPool_t pool);

 private:
  std::mutex mutex_;
  Stream stream_;  // Its own, since the copies outlive the streams that asked for them.
  std::map<Bytes, DeviceBuffer> copies_;  // Holding the key keeps its address from being reused.
};

}  // namespace pipeline
