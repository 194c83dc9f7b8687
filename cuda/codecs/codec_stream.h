#pragma once

#include "cuda/runtime/owners.h"
#include "runner/frame/host_pool.h"

namespace pipeline {

// Where a codec queues its work and gets its memory. Used by one thread.
class CodecStream {
 public:
  CodecStream(cudaStream_t stream, cudaMemPool_t pool, HostPool& host_pool)
      : stream_(stream), pool_(pool), host_pool_(host_pool) {}

  cudaStream_t get() const { return stream_; }
  HostPool& host_pool() const { return host_pool_; }
  DeviceBuffer allocate(std::size_t bytes) const { return allocate_on_device(bytes, pool_, stream_); }
  DeviceBuffer allocate_zeros(std::size_t bytes) const;

  // Sleeps until the stream is idle.
  void wait();
  // Waits for the bytes, which stay valid until the next call. Compressed data comes in every size, so one
  // pinned buffer and a copy cost less than pinning each.
  const std::byte* fetch(const void* device, std::size_t bytes);

 private:
  cudaStream_t stream_;
  cudaMemPool_t pool_;
  HostPool& host_pool_;
  Event idle_ = make_event();
  PinnedBuffer pinned_;
  std::size_t pinned_bytes_ = 0;
};

}  // namespace pipeline
