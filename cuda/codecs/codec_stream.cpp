#include "cuda/codecs/codec_stream.h"

#include <algorithm>
#include <bit>

#include "cuda/runtime/error.h"

namespace pipeline {

bool pin(HostBuffer& buffer) {
  const auto lock = [](void* data, std::size_t bytes) {
    if (cudaHostRegister(data, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped) == cudaSuccess)
      return true;
    cudaGetLastError();
    return false;
  };
  return buffer.pin(lock, Destroy<cudaHostUnregister>{current_context()});
}

DeviceBuffer CodecStream::allocate_zeros(std::size_t bytes) const {
  DeviceBuffer buffer = allocate(bytes);
  check(cudaMemsetAsync(buffer.get(), 0, bytes, get()));
  return buffer;
}

void CodecStream::copy_to_device(std::span<const std::byte> bytes, std::byte* device) const {
  check(cudaMemcpyAsync(device, bytes.data(), bytes.size(), cudaMemcpyHostToDevice, get()));
}

void CodecStream::send(std::span<const std::byte> bytes, std::byte* device) {
  bytes.size() < kLeastPinnedBytes ? send_together({&bytes, 1}, device) : copy_to_device(bytes, device);
}

// The driver would stage them too, but keeps the other streams waiting meanwhile.
void CodecStream::send_together(std::span<const std::span<const std::byte>> parts, std::byte* device) {
  if (!outgoing_) outgoing_ = allocate_pinned(kStagingBytes);
  const std::size_t first = outgoing_bytes_;
  for (; !parts.empty() && outgoing_bytes_ + parts.front().size() <= kStagingBytes;
       parts = parts.subspan(1)) {
    std::ranges::copy(parts.front(), outgoing_.get() + outgoing_bytes_);
    outgoing_bytes_ += parts.front().size();
  }
  copy_to_device({outgoing_.get() + first, outgoing_bytes_ - first}, device);
  device += outgoing_bytes_ - first;
  for (const std::span<const std::byte> part : parts) {
    copy_to_device(part, device);
    device += part.size();
  }
}

void CodecStream::wait() {
  check(cudaEventRecord(idle_.get(), get()));
  check(cudaEventSynchronize(idle_.get()));
  outgoing_bytes_ = 0;
}

const std::byte* CodecStream::fetch(const void* device, std::size_t bytes) {
  const bool is_large = bytes > 2 * kStagingBytes;
  if (is_large) {
    large_fetched_ = host_pool_.allocate(bytes);
    pin(large_fetched_);
  } else if (bytes > fetched_capacity_) {
    const std::size_t size = std::max(std::bit_ceil(bytes), kStagingBytes);
    fetched_ = allocate_pinned(size);
    fetched_capacity_ = size;
  }
  std::byte* copy = is_large ? large_fetched_.data() : fetched_.get();
  check(cudaMemcpyAsync(copy, device, bytes, cudaMemcpyDeviceToHost, get()));
  wait();
  return copy;
}

}  // namespace pipeline
