#include "cuda/codecs/codec_stream.h"

#include <algorithm>
#include <bit>

#include "cuda/runtime/error.h"

namespace pipeline {

DeviceBuffer CodecStream::allocate_zeros(std::size_t bytes) const {
  DeviceBuffer buffer = allocate(bytes);
  check(cudaMemsetAsync(buffer.get(), 0, bytes, stream_));
  return buffer;
}

void CodecStream::wait() {
  check(cudaEventRecord(idle_.get(), stream_));
  check(cudaEventSynchronize(idle_.get()));
}

const std::byte* CodecStream::fetch(const void* device, std::size_t bytes) {
  if (bytes > pinned_bytes_) {
    const std::size_t size = std::max(std::bit_ceil(bytes), std::size_t{4} << 20);
    pinned_ = allocate_pinned(size);
    pinned_bytes_ = size;
  }
  check(cudaMemcpyAsync(pinned_.get(), device, bytes, cudaMemcpyDeviceToHost, stream_));
  wait();
  return pinned_.get();
}

}  // namespace pipeline
