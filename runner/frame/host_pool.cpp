#include "runner/frame/host_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <list>
#include <mutex>
#include <new>
#include <utility>

namespace pipeline {
namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

// Eight sizes to each doubling: similar requests share blocks and waste at most an eighth.
std::size_t block_size(std::size_t bytes) {
  const std::size_t step = std::max(kPage, std::bit_floor(bytes) / 8);
  return (bytes + step - 1) / step * step;
}

}  // namespace

struct HostBuffer::Block {
  explicit Block(std::size_t bytes) : capacity(bytes), mapped(bytes < kHugePage ? bytes : bytes + kHugePage) {
    mapping = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) throw std::bad_alloc();
    data = mapping;
    if (mapped > capacity) {
      // Huge pages fault in and pin several times faster.
      std::size_t space = mapped;
      std::align(kHugePage, capacity, data, space);
      madvise(data, capacity, MADV_HUGEPAGE);
    }
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() {
    if (unlock) unlock(data);
    munmap(mapping, mapped);
  }

  std::size_t capacity;
  std::size_t mapped;
  void* mapping = nullptr;
  void* data = nullptr;
  std::function<void(void*)> unlock;
};

struct HostBuffer::Shelf {
  std::mutex mutex;
  std::list<std::unique_ptr<Block>> idle;  // The most recently used first.
  std::size_t held_bytes = 0;
  std::size_t budget_bytes = 0;
};

HostBuffer::HostBuffer() = default;

HostBuffer::HostBuffer(HostBuffer&& other) noexcept
    : block_(std::move(other.block_)),
      shelf_(std::move(other.shelf_)),
      size_(std::exchange(other.size_, 0)) {}

HostBuffer& HostBuffer::operator=(HostBuffer&& other) noexcept {
  HostBuffer old(std::move(other));
  std::swap(block_, old.block_);
  std::swap(shelf_, old.shelf_);
  std::swap(size_, old.size_);
  return *this;
}

HostBuffer::~HostBuffer() {
  if (!block_) return;
  const std::scoped_lock lock(shelf_->mutex);
  shelf_->idle.push_front(std::move(block_));
}

std::byte* HostBuffer::data() const { return block_ ? static_cast<std::byte*>(block_->data) : nullptr; }

bool HostBuffer::pin(bool (*lock)(void*, std::size_t), const std::function<void(void*)>& unlock) {
  if (block_->unlock == nullptr && lock(block_->data, block_->capacity)) block_->unlock = unlock;
  return block_->unlock != nullptr;
}

HostPool::HostPool(std::size_t budget_bytes) : shelf_(std::make_shared<HostBuffer::Shelf>()) {
  shelf_->budget_bytes = budget_bytes;
}

HostBuffer HostPool::allocate(std::size_t bytes) {
  const std::size_t capacity = block_size(bytes + HostBuffer::kSlack);
  HostBuffer buffer;
  buffer.shelf_ = shelf_;
  buffer.size_ = bytes;

  decltype(shelf_->idle) evicted;  // Freed after the lock is released: unpinning is slow.
  const std::scoped_lock lock(shelf_->mutex);
  auto& idle = shelf_->idle;
  const auto found = std::ranges::find(idle, capacity, [](const auto& block) { return block->capacity; });
  if (found != idle.end()) {
    buffer.block_ = std::move(*found);
    idle.erase(found);
    return buffer;
  }
  while (!idle.empty() && shelf_->held_bytes + capacity > shelf_->budget_bytes) {
    shelf_->held_bytes -= idle.back()->capacity;
    evicted.splice(evicted.end(), idle, std::prev(idle.end()));
  }
  try {
    buffer.block_ = std::make_unique<HostBuffer::Block>(capacity);
  } catch (const std::bad_alloc&) {
    for (const auto& block : idle) shelf_->held_bytes -= block->capacity;
    idle.clear();
    evicted.clear();
    buffer.block_ = std::make_unique<HostBuffer::Block>(capacity);
  }
  shelf_->held_bytes += capacity;
  return buffer;
}

}  // namespace pipeline
