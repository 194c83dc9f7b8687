// For each offset, one squared difference a pixel serves every patch that covers it.

#include "stages/cpu/simd.h"
#include "stages/nlm/nlm_kernel.h"

namespace pipeline {
namespace {

// kPatch is 0 for a side that is known only at run time.
template <int kPlanes, int kPatch>
class Denoiser {
 public:
  Denoiser(const NlmKernel& kernel, const Block& block)
      : block_(block),
        weight_of_(kernel.weights(kPlanes, block.group)),
        patch_(kernel.patch),
        reach_(kernel.search / 2),
        shrinks_(kernel.window.border == Border::shrink) {}

  void run() const {
    each_vector([&](int x, int y) PIPELINE_INLINE {
      store_lanes(totals(y) + x, Vec{});
      for (int c = 0; c < kPlanes; ++c) store_lanes(block_.out[y] + c * block_.pitch + x, Vec{});
    });
    for (int dy = 0; dy <= 2 * reach_; ++dy) {
      for (int dx = 0; dx <= 2 * reach_; ++dx) {
        sum_columns(dx, dy);
        for (int y = 0; y < block_.height; ++y) accumulate(dx, dy, y);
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
  float* totals(int y) const { return block_.scratch + y * block_.pitch; }
  float* column_sums(int y) const { return totals(NlmKernel::kCpuRows + y); }
  float* differences(int y) const { return column_sums(NlmKernel::kCpuRows + y); }

  template <typename Function>
  PIPELINE_HD void each_vector(const Function& function) const {
    for (int y = 0; y < block_.height; ++y) {
      for (int x = 0; x < block_.width; x += kLanes) function(x, y);
    }
  }

  void sum_columns(int dx, int dy) const {
    const std::ptrdiff_t pitch = block_.pitch;
    const int side = patch();
    const int width = block_.width + side - 1;
    for (int j = 0; j < block_.height + side - 1; ++j) {
      const float* own = block_.in[j + reach_] + reach_;
      const float* other = block_.in[j + dy] + dx;
      float* line = differences(j);
      float* sums = j >= side - 1 ? column_sums(j - side + 1) : nullptr;
      for (int x = 0; x < width; x += kLanes) {
        Vec sum{};
        for (int c = 0; c < kPlanes; ++c) {
          const Vec difference = load(own + c * pitch + x) - load(other + c * pitch + x);
          sum += difference * difference;
        }
        store_lanes(line + x, sum);
        if (sums == nullptr) continue;
        for (int above = 1; above < side; ++above) sum += load(line - above * pitch + x);
        store_lanes(sums + x, sum);
      }
    }
  }

  void accumulate(int dx, int dy, int y) const {
    const int other_y = block_.y + y + dy - reach_;
    if (shrinks_ && (other_y < 0 || other_y >= block_.input.height)) return;
    // Copied, since the compiler must assume that each store could change a member.
    const std::ptrdiff_t pitch = block_.pitch;
    const int side = patch();
    const int width = block_.width;
    const int first_inside = shrinks_ ? reach_ - dx - block_.x : 0;
    const int end_inside = shrinks_ ? first_inside + block_.input.width : width;
    const bool is_cut = first_inside > 0 || end_inside < width;
    const NlmWeights weight_of = weight_of_;
    const float* sums = column_sums(y);
    const float* other = block_.in[y + dy + side / 2] + dx + side / 2;
    float* total = totals(y);
    float* out = block_.out[y];
    for (int x = 0; x < width; x += kLanes) {
      Vec distance = load(sums + x);
      for (int i = 1; i < side; ++i) distance += load(sums + x + i);
      Vec weight = weight_of(distance);
      if (is_cut)
        weight = (lane_numbers() >= first_inside - x) & (lane_numbers() < end_inside - x) ? weight : Vec{};
      store_lanes(total + x, load(total + x) + weight);
      for (int c = 0; c < kPlanes; ++c)
        store_lanes(out + c * pitch + x, load(out + c * pitch + x) + weight * load(other + c * pitch + x));
    }
  }

  const Block& block_;
  NlmWeights weight_of_;
  int patch_;
  int reach_;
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
