#pragma once

#include <array>

#include "cuda/codecs/phases/phases.h"

namespace pipeline {

// A launch has 4 KB for its parameters.
inline constexpr std::size_t kMostInBatch = 12;

// One launch that does the work of several. A small file's kernels take less time to run than to launch.
template <typename Kernel>
class Batch {
 public:
  static constexpr int kThreads = Kernel::kThreads;
  using Shared = typename Kernel::Shared;

  void add(const Kernel& kernel, std::size_t blocks) {
    kernels_.at(count_) = kernel;
    starts_[count_ + 1] = starts_[count_] + static_cast<std::uint32_t>(blocks);
    ++count_;
  }

  template <typename Queue>
  void launch_on(Queue& queue) const {
    queue.launch(*this, starts_[count_]);
  }

  template <typename Block>
  PIPELINE_PHASED void operator()(Block& block, Shared& shared) const {
    int member = 0;
    while (block.index() >= starts_[member + 1]) ++member;
    BlockOfMember<Block> own = {block, starts_[member]};
    kernels_[member](own, shared);
  }

 private:
  template <typename Block>
  struct BlockOfMember : Block {
    PIPELINE_PHASED std::uint32_t index() const { return Block::index() - start; }

    std::uint32_t start;
  };

  std::array<Kernel, kMostInBatch> kernels_{};
  std::array<std::uint32_t, kMostInBatch + 1> starts_{};
  std::uint32_t count_ = 0;
};

}  // namespace pipeline
