// A HostPool on the heap, where the address sanitizer sees the end of each buffer.

#include "runner/frame/host_pool.h"

namespace pipeline {

struct HostBuffer::Block {
  std::unique_ptr<std::byte[]> bytes;
};

HostBuffer::HostBuffer() = default;
HostBuffer::HostBuffer(HostBuffer&& other) noexcept = default;
HostBuffer& HostBuffer::operator=(HostBuffer&& other) noexcept = default;
HostBuffer::~HostBuffer() = default;

std::byte* HostBuffer::data() const { return block_ ? block_->bytes.get() : nullptr; }

HostPool::HostPool(std::size_t /*budget_bytes*/) {}

HostBuffer HostPool::allocate(std::size_t bytes) {
  HostBuffer buffer;
  buffer.block_ = std::make_unique<HostBuffer::Block>();
  buffer.block_->bytes = std::make_unique_for_overwrite<std::byte[]>(bytes + HostBuffer::kSlack);
  buffer.size_ = bytes;
  return buffer;
}

}  // namespace pipeline
