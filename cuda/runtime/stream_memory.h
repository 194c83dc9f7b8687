#pragma once

#include <mutex>
#include <vector>

#include "cuda/runtime/owners.h"

namespace pipeline {

// Device memory for the work of one stream. It keeps what it is given back for the next frame, since every
// call into the driver takes a lock that all streams share. It must outlive its buffers.
class StreamMemory {
 public:
  StreamMemory(cudaStream_t stream, cudaMemPool_t pool, std::size_t most_idle_bytes)
      : stream_(stream), pool_(pool), most_idle_bytes_(most_idle_bytes) {
    idle_.reserve(kMostIdleBuffers + 1);  // So that giving back cannot throw.
  }

  cudaStream_t stream() const { return stream_; }

  DeviceBuffer allocate(std::size_t bytes);
  // For sizes that change from file to file: small ones are rounded up, so that they come again.
  DeviceBuffer allocate_at_least(std::size_t bytes);
  // Gives all that is idle back to the pool.
  void release_idle();

 private:
  friend FreeInStream;

  static constexpr std::size_t kMostIdleBuffers = 256;

  struct Idle {
    DeviceBuffer buffer;
    std::size_t bytes;
  };

  void keep(DeviceBuffer buffer, std::size_t bytes);

  cudaStream_t stream_;
  cudaMemPool_t pool_;
  std::size_t most_idle_bytes_;
  std::mutex mutex_;
  std::vector<Idle> idle_;  // The most recently used first.
  std::size_t idle_bytes_ = 0;
};

}  // namespace pipeline
