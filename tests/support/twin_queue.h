#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include "cuda/codecs/phases/phases.h"

namespace pipeline::test {

// Runs the kernels of cuda/codecs/phases/phases.h on the host. Blocks and threads come in a seeded order, so
// that a missing barrier shows. Memory has its exact size, for the sanitizers, and starts out as rubbish.
class TwinQueue {
 public:
  template <typename T>
  using Buffer = std::unique_ptr<T[]>;

  explicit TwinQueue(unsigned seed = 1) : random_(seed) {}

  template <typename T>
  Buffer<T> allocate(std::size_t count) {
    return filled<T>(count, static_cast<int>(random_() % 255 + 1));
  }

  template <typename T>
  Buffer<T> allocate_zeros(std::size_t count) {
    return filled<T>(count, 0);
  }

  template <typename T>
  Buffer<T> upload(std::span<const T> values) {
    Buffer<T> copy = allocate<T>(values.size());
    std::ranges::copy(values, copy.get());
    return copy;
  }

  Buffer<std::byte> upload_together(std::span<const std::span<const std::byte>> parts) {
    std::vector<std::byte> joined;
    for (const std::span<const std::byte> part : parts) joined.insert(joined.end(), part.begin(), part.end());
    return upload<std::byte>(joined);
  }

  template <typename Kernel>
  void launch(const Kernel& kernel, std::size_t blocks) {
    static_assert(sizeof(Kernel) <= 4096 && Kernel::kThreads <= 1024, "every card's limits");
    static_assert(sizeof(typename Kernel::Shared) <= 48 << 10, "every card's static shared memory");
    std::vector<std::uint32_t> order(blocks);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    for (const std::uint32_t index : order) {
      Block<Kernel::kThreads> block(index, random_);
      kernel(block, allocate<typename Kernel::Shared>(1)[0]);
    }
  }

  template <typename T>
  std::span<const T> fetch(const T* values, std::size_t count) {
    Buffer<T> copy = upload(std::span(values, count));
    const std::span<const T> fetched(copy.get(), count);
    fetched_ = std::shared_ptr<T[]>(std::move(copy));
    return fetched;
  }

 private:
  template <int kThreads>
  class Block {
   public:
    Block(std::uint32_t index, std::minstd_rand& random) : index_(index), random_(random) {}

    std::uint32_t index() const { return index_; }

    template <typename T>
    std::array<T, kThreads> per_thread() const {
      return {};
    }

    template <typename Phase>
    void each_thread(const Phase& phase) {
      const unsigned drawn = random_();
      const unsigned step = drawn % 2 == 0 ? 1 : kThreads - 1;
      for (unsigned i = 0; i < kThreads; ++i) phase(static_cast<int>((drawn / 2 + i * step) % kThreads));
    }

    template <typename Phase>
    void first_thread(const Phase& phase) {
      phase();
    }

    template <typename Phase>
    bool any_thread(const Phase& phase) {
      bool any = false;
      each_thread([&](int thread) { any = phase(thread) || any; });
      return any;
    }

    template <typename Phase>
    void in_steps(int count, const Phase& phase) {
      for (int step = 0; step < count; ++step) each_thread([&](int thread) { phase(thread, step); });
    }

   private:
    std::uint32_t index_;
    std::minstd_rand& random_;
  };

  template <typename T>
  static Buffer<T> filled(std::size_t count, int byte) {
    Buffer<T> buffer = std::make_unique_for_overwrite<T[]>(count);
    std::memset(static_cast<void*>(buffer.get()), byte, sizeof(T) * count);
    return buffer;
  }

  std::minstd_rand random_;
  std::shared_ptr<const void> fetched_;
};

}  // namespace pipeline::test
