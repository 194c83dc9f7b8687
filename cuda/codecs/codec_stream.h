#pragma once

#include <span>

#include "cuda/runtime/stream_memory.h"
#include "runner/frame/host_pool.h"

namespace pipeline {

// Page-locks a buffer and maps it into every device. Copies work without, only slower.
bool pin(HostBuffer& buffer);

// Smaller host buffers are not pinned, but copied through one that is.
inline constexpr std::size_t kLeastPinnedBytes = 256 << 10;

// Where a codec queues its work and gets its memory. Used by one thread.
class CodecStream {
 public:
  static constexpr std::size_t kStagingBytes = 4 << 20;

  CodecStream(StreamMemory& memory, HostPool& host_pool) : memory_(memory), host_pool_(host_pool) {}

  cudaStream_t get() const { return memory_.stream(); }
  HostPool& host_pool() const { return host_pool_; }
  DeviceBuffer allocate(std::size_t bytes) const { return memory_.allocate_at_least(bytes); }
  DeviceBuffer allocate_zeros(std::size_t bytes) const;

  // Queues a copy to the device. Pinned bytes must last until the next wait.
  void send(std::span<const std::byte> bytes, std::byte* device);
  // The same for parts that are not pinned, and that follow each other on the device.
  void send_together(std::span<const std::span<const std::byte>> parts, std::byte* device);

  // Sleeps until the stream is idle.
  void wait();
  // The event that the last wait() slept on.
  cudaEvent_t last_wait() const { return idle_.get(); }
  // Waits for the bytes, which stay valid until the next call. Compressed data comes in every size, so one
  // pinned buffer and a copy cost less than pinning each.
  const std::byte* fetch(const void* device, std::size_t bytes);
  // What was too large for that buffer came into one of the host's pool. This gives it back.
  void release_fetched() { large_fetched_ = {}; }

 private:
  void copy_to_device(std::span<const std::byte> bytes, std::byte* device) const;

  StreamMemory& memory_;
  HostPool& host_pool_;
  Event idle_ = make_event();
  PinnedBuffer outgoing_;
  std::size_t outgoing_bytes_ = 0;  // Those that are in use until the next wait.
  PinnedBuffer fetched_;
  std::size_t fetched_capacity_ = 0;
  HostBuffer large_fetched_;
};

}  // namespace pipeline
