// For each offset, one squared difference a pixel serves every patch that covers it. Two pixels give each
// other the same weight, so within a frame only half of the offsets are measured and each serves both ways.

#include "stages/cpu/simd.h"
#include "stages/nlm/nlm_kernel.h"

namespace pipeline {
namespace {

// kPatch is 0 for a side that is known only at run time. Positions count from the block's first pixel.
template <int kPlanes, int kPatch>
class Denoiser {
 public:
  Denoiser(const NlmKernel& kernel, const Block& block)
      : block_(block),
        weight_of_(kernel.weights(kPlanes, block.group)),
        patch_(kernel.patch),
        reach_(kernel.search / 2),
        other_count_(kernel.other_count),
        shrinks_(kernel.window.border == Border::shrink) {}

  void run() const {
    each_vector([&](int x, int y) PIPELINE_INLINE {
      store_lanes(totals(y) + x, splat<Vec>(1.0F));
      for (int c = 0; c < kPlanes; ++c)
        store_lanes(block_.out[y] + c * block_.pitch + x, load(input(x, y) + c * block_.pitch));
    });
    for (int dy = 0; dy <= reach_; ++dy) {
      for (int dx = dy == 0 ? 1 : -reach_; dx <= reach_; ++dx) add_offset<true>(dx, dy, 0);
    }
    for (int frame = 1; frame <= other_count_; ++frame) {
      for (int dy = -reach_; dy <= reach_; ++dy) {
        for (int dx = -reach_; dx <= reach_; ++dx) add_offset<false>(dx, dy, frame);
      }
    }
    each_vector([&](int x, int y) PIPELINE_INLINE {
      for (int c = 0; c < kPlanes; ++c) {
        float* out = block_.out[y] + c * block_.pitch + x;
        store_lanes(out, load(out) / load(totals(y) + x));
      }
    });
  }

 private:
  int patch() const { return kPatch != 0 ? kPatch : patch_; }
  const float* input(int x, int y, int frame = 0) const {
    return block_.in[y + reach_ + patch() / 2] + frame * kGroup * block_.pitch + x + reach_ + patch() / 2;
  }
  float* totals(int y) const { return block_.scratch + y * block_.pitch; }
  float* weights(int row) const { return totals(NlmKernel::kCpuRows + row); }
  float* differences(int row) const { return weights(NlmKernel::kCpuRows + reach_ + row); }

  template <typename Function>
  PIPELINE_HD void each_vector(const Function& function) const {
    for (int y = 0; y < block_.height; ++y) {
      for (int x = 0; x < block_.width; x += kLanes) function(x, y);
    }
  }

  // Weighs each pixel against the one (dx, dy) from it in `frame`: those of the block and, for both ways,
  // those (dx, dy) before it. The three steps follow each other a row apart, so that their rows are still in
  // the cache but no longer being stored.
  template <bool kBothWays>
  void add_offset(int dx, int dy, int frame) const {
    const int left = kBothWays ? -greater(dx, 0) : 0;
    const int above = kBothWays ? dy : 0;
    const int width = block_.width + (kBothWays ? greater(dx, -dx) : 0);
    const int rows = block_.height + above;
    const int side = patch();
    for (int step = 0; step <= rows + side; ++step) {
      if (step < rows + side - 1) {
        const int x = left - side / 2;
        const int y = step - above - side / 2;
        sum_columns(input(x, y), input(x + dx, y + dy, frame), width + side - 1, step);
      }
      if (step >= side && step - side < rows) weigh(step - side, width);
      if (const int y = step - side - 1 - above; y >= 0)
        accumulate<kBothWays>(y, dx, dy, frame, weights(y + above) - left, weights(y) - left - dx);
    }
  }

  // The sum of a patch's column replaces its first difference, which no later row needs.
  void sum_columns(const float* own, const float* other, int width, int row) const {
    const std::ptrdiff_t pitch = block_.pitch;
    const int side = patch();

    float* line = differences(row);
    for (int x = 0; x < width; x += kLanes) {
      Vec sum{};
      for (int c = 0; c < kPlanes; ++c) {
        const Vec difference = load(own + c * pitch + x) - load(other + c * pitch + x);
        sum += difference * difference;
      }
      store_lanes(line + x, sum);
      if (row < side - 1) continue;
      for (int above = 1; above < side; ++above) sum += load(line - above * pitch + x);
      store_lanes(line - (side - 1) * pitch + x, sum);
    }
  }

  void weigh(int row, int width) const {
    const int side = patch();
    const NlmWeights weight_of = weight_of_;
    const float* sums = differences(row);
    float* out = weights(row);
    for (int x = 0; x < width; x += kLanes) {
      Vec distance = load(sums + x);
      for (int i = 1; i < side; ++i) distance += load(sums + x + i);
      store_lanes(out + x, weight_of(distance));
    }
  }

  PIPELINE_HD Vec if_inside(Vec weight, int x, int y) const {
    if (block_.y + y < 0 || block_.y + y >= block_.input.height) return Vec{};
    const IntVec columns = lane_numbers() + (block_.x + x);
    return (columns >= 0) & (columns < block_.input.width) ? weight : Vec{};
  }

  template <bool kBothWays>
  void accumulate(int y, int dx, int dy, int frame, const float* weights_ahead,
                  const float* weights_behind) const {
    // Copied, since the compiler must assume that each store could change a member.
    const std::ptrdiff_t pitch = block_.pitch;
    const int width = block_.width;
    const bool shrinks = shrinks_;
    const float* ahead = input(dx, y + dy, frame);
    const float* behind = input(-dx, y - dy);
    float* total = totals(y);
    float* out = block_.out[y];
    for (int x = 0; x < width; x += kLanes) {
      Vec forward = load(weights_ahead + x);
      Vec backward = kBothWays ? load(weights_behind + x) : Vec{};
      if (shrinks) {
        forward = if_inside(forward, x + dx, y + dy);
        backward = if_inside(backward, x - dx, y - dy);
      }
      store_lanes(total + x, load(total + x) + forward + backward);
      for (int c = 0; c < kPlanes; ++c) {
        const std::ptrdiff_t at = c * pitch + x;
        const Vec sum = load(out + at) + forward * load(ahead + at);
        store_lanes(out + at, kBothWays ? sum + backward * load(behind + at) : sum);
      }
    }
  }

  const Block& block_;
  NlmWeights weight_of_;
  int patch_;
  int reach_;
  int other_count_;
  bool shrinks_;
};

template <int kPlanes>
void denoise(const NlmKernel& kernel, const Block& block) {
  if (kernel.patch == 3) return Denoiser<kPlanes, 3>(kernel, block).run();
  if (kernel.patch == 5) return Denoiser<kPlanes, 5>(kernel, block).run();
  if (kernel.patch == 7) return Denoiser<kPlanes, 7>(kernel, block).run();
  Denoiser<kPlanes, 0>(kernel, block).run();
}

}  // namespace

template <>
void simd_kernel<kIsa>(const NlmKernel& kernel, const Block& block) {
  with_channel_count(block.planes, [&]<int kPlanes>() PIPELINE_INLINE { denoise<kPlanes>(kernel, block); });
}

}  // namespace pipeline
