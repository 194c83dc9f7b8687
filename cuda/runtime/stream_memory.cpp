#include "cuda/runtime/stream_memory.h"

#include <algorithm>
#include <bit>

namespace pipeline {

void FreeInStream::operator()(std::byte* data) const {
  if (lender != nullptr) return lender->keep({data, {stream, owner}}, bytes);
  const ContextScope scope(owner);
  cudaFreeAsync(data, stream);
}

DeviceBuffer StreamMemory::allocate(std::size_t bytes) {
  if (bytes > most_idle_bytes_ / 2) return allocate_on_device(bytes, pool_, stream_);
  DeviceBuffer buffer;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = std::ranges::find(idle_, bytes, &Idle::bytes); found != idle_.end()) {
      buffer = std::move(found->buffer);
      idle_bytes_ -= bytes;
      idle_.erase(found);
    }
  }
  if (!buffer) buffer = allocate_on_device(bytes, pool_, stream_);
  buffer.get_deleter().lender = this;
  buffer.get_deleter().bytes = bytes;
  return buffer;
}

DeviceBuffer StreamMemory::allocate_at_least(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 2, 1);
  const std::size_t rounded = (bytes + step - 1) / step * step;
  return allocate(rounded <= most_idle_bytes_ / 2 ? rounded : bytes);
}

void StreamMemory::release_idle() {
  const std::scoped_lock lock(mutex_);
  idle_.clear();
  idle_bytes_ = 0;
}

void StreamMemory::keep(DeviceBuffer buffer, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  idle_.insert(idle_.begin(), {std::move(buffer), bytes});
  for (idle_bytes_ += bytes; idle_bytes_ > most_idle_bytes_ || idle_.size() > kMostIdleBuffers;
       idle_.pop_back())
    idle_bytes_ -= idle_.back().bytes;
}

}  // namespace pipeline
