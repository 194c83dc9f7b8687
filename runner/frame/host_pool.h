#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace pipeline {

class HostPool;

// Uninitialised host memory, aligned for vector code. It goes back to its pool when destroyed.
class HostBuffer {
 public:
  // Bytes past size() that vector code may read or scribble on.
  static constexpr std::size_t kSlack = 64;

  HostBuffer();
  HostBuffer(HostBuffer&& other) noexcept;
  HostBuffer& operator=(HostBuffer&& other) noexcept;
  ~HostBuffer();

  std::byte* data() const;
  std::size_t size() const { return size_; }
  // For a buffer that was allocated before it was known how much of it would be filled.
  void shrink(std::size_t bytes) { size_ = bytes; }

  // Page-locks the block the first time a device meets it; it stays so while the pool reuses it.
  // Pinning late lets files decode before any CUDA context exists. Returns whether the block is pinned.
  bool pin(bool (*lock)(void* data, std::size_t bytes), const std::function<void(void* data)>& unlock);

 private:
  friend class HostPool;
  struct Block;
  struct Shelf;

  std::unique_ptr<Block> block_;
  std::shared_ptr<Shelf> shelf_;
  std::size_t size_ = 0;
};

// Reuses blocks, since mapping and pinning them costs more than filtering them. Thread-safe.
class HostPool {
 public:
  // Idle blocks are freed, oldest first, to keep the idle and the lent together within `budget_bytes`.
  explicit HostPool(std::size_t budget_bytes);

  // Throws std::bad_alloc.
  HostBuffer allocate(std::size_t bytes);

 private:
  std::shared_ptr<HostBuffer::Shelf> shelf_;
};

}  // namespace pipeline
