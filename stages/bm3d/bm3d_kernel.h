#pragma once

// What the CPU and CUDA paths of BM3D share.
//
// Samples are in units of the noise, and what groups add up is the part that they *remove*. That is a few
// units at any brightness, so it fits fixed point, and integer sums do not depend on their order.

#include "stages/bm3d/measured_noise.h"
#include "stages/core/operands.h"

namespace pipeline {

class CpuContext;

// The nearest whole number, modulo 2^32.
template <typename V>
PIPELINE_HD BitsOf<V> to_fixed(V value) {
  constexpr float kRounder = 12582912.0F;
  return same_bits<BitsOf<V>>(value + kRounder) - same_bits<std::uint32_t>(kRounder);
}

// Hard thresholding, or the Wiener filter that follows it.
struct Bm3dPhase {
  bool is_wiener = false;
  int reach = 0;            // Of the search, each way; below 32.
  int group = 0;            // The most blocks in a group: 16 or 32.
  float most_distance = 0;  // The mean squared difference at which blocks no longer match.
  float cut = 0;            // The threshold, or the Wiener filter's noise variance.

  // The share of a coefficient that goes, and what the rest adds to the group's noise.
  template <bool kIsWiener, typename V>
  PIPELINE_HD V removed_share(V guide, V& noise_left) const {
    if constexpr (kIsWiener) {
#ifdef __CUDA_ARCH__
      const V share = __fdividef(cut, guide * guide + cut);
#else
      const V share = cut / (guide * guide + cut);
#endif
      noise_left += (1.0F - share) * (1.0F - share);
      return share;
    } else {
      const V share = magnitude(guide) < cut ? splat<V>(1.0F) : V{};
      noise_left += 1.0F - share;
      return share;
    }
  }

  // A pixel lies in a few thousand blocks at most, which leaves room for the removed part in 32 bits.
  PIPELINE_HD static std::int32_t weight_for(float noise_left) {
    return static_cast<std::int32_t>(to_fixed(16384 / clamped(noise_left, 1.0F, 2048.0F)));
  }
};

struct Bm3dProfile {
  int step;  // Between reference blocks.
  Bm3dPhase hard;
  Bm3dPhase wiener;

  // How far a pixel's value depends on others: through a block over it, that block's reference, and the
  // reference's other candidates, in each phase.
  constexpr int footprint() const { return 2 * (hard.reach + wiener.reach + kBlockSide - 1); }
};

// The kernels are compiled for these two, and tell them apart by the step.
inline constexpr Bm3dProfile kBm3dQuality{3, {false, 19, 16, 10, 2.7F}, {true, 19, 32, 3, 1}};
inline constexpr Bm3dProfile kBm3dFast{5, {false, 13, 16, 10, 2.7F}, {true, 13, 16, 3, 1}};

template <bool kIsWiener>
using BlockTransform = std::conditional_t<kIsWiener, CosineTransform, WaveletTransform>;

// The Kaiser window of beta 2.
PIPELINE_HD constexpr float kaiser(int at) {
  const int from_edge = at < kBlockSide / 2 ? at : kBlockSide - 1 - at;
  if (from_edge < 2) return from_edge == 0 ? 0.438676280F : 0.681324263F;
  return from_edge == 2 ? 0.876839905F : 0.985822506F;
}

// A match is the upper bits of its distance and then its offset, so matches sort as integers, with no ties,
// and a block's own comes first.
struct Match {
  static constexpr std::uint32_t kOffsetBits = 0xfff;

  PIPELINE_HD static std::uint32_t offset(int dx, int dy) { return (dy & 63) << 6 | (dx & 63); }
  PIPELINE_HD static std::uint32_t of(float distance, std::uint32_t offset) {
    return (same_bits<std::uint32_t>(distance) & ~kOffsetBits) | offset;
  }
  PIPELINE_HD static std::uint32_t none(const Bm3dPhase& phase) {
    return of(phase.most_distance * kBlockPixels, kOffsetBits);
  }
  PIPELINE_HD static int dx(std::uint32_t match) { return static_cast<int>((match & 63) ^ 32) - 32; }
  PIPELINE_HD static int dy(std::uint32_t match) { return dx(match >> 6); }
};

// Reference blocks kStep apart overlap: a side of one is kLinks whole steps and kRest more pixels.
template <int kStep>
struct Overlap {
  static constexpr int kLinks = (kBlockSide - 1) / kStep;
  static constexpr int kRest = kBlockSide - kLinks * kStep;
};

// The working planes for a run of an image's rows. The grid of reference blocks covers them exactly.
struct Bm3dField {
  static constexpr int kMargin = 32;  // Around each plane, for reads whose results go unused.
  static constexpr int kRunRows = 8;

  int left = 0;  // In the image.
  int top = 0;
  int step = 0;
  int across = 0;  // Reference blocks.
  int down = 0;
  int planes = 0;  // The channels but alpha.
  std::ptrdiff_t pitch = 0;

  float* noisy = nullptr;
  float* estimate =
      nullptr;  // After the first phase the basic estimate, and after the second the removed part.
  std::uint32_t* sums = nullptr;
  std::int32_t* weights = nullptr;  // Of the blocks that have their corner there.
  const Bm3dNoise* measured = nullptr;

  PIPELINE_HD bool has_coloured_noise() const { return measured != nullptr && !measured->is_white; }

  PIPELINE_HD int width() const { return (across - 1) * step + kBlockSide; }
  PIPELINE_HD int height() const { return (down - 1) * step + kBlockSide; }
  PIPELINE_HD std::ptrdiff_t plane_size() const { return pitch * (height() + 2 * kMargin); }
  PIPELINE_HD std::size_t size() const { return plane_size() * planes; }
  PIPELINE_HD std::ptrdiff_t index(int plane, int x, int y) const {
    return plane * plane_size() + (y + kMargin) * pitch + x + kMargin;
  }
  PIPELINE_HD const float* guide(const Bm3dPhase& phase) const { return phase.is_wiener ? estimate : noisy; }

  std::size_t bytes() const { return 4 * sizeof(float) * size(); }
  void place(void* memory) {
    noisy = static_cast<float*>(memory);
    estimate = noisy + size();
    sums = reinterpret_cast<std::uint32_t*>(estimate + size());
    weights = reinterpret_cast<std::int32_t*>(sums + size());
  }

  // Turns the sums of kRunRows rows into `estimate`. Each block spreads its weight through the same window,
  // so one convolution of the corners' weights gives each pixel's total.
  template <typename V>
  PIPELINE_HD void average(const Bm3dPhase& phase, int plane, int x, int y) const {
    const std::ptrdiff_t first = index(plane, x, y);
    const auto whole = [](const auto* from) PIPELINE_INLINE {
      IntOf<V> lanes;
      if constexpr (std::is_arithmetic_v<V>) {
        lanes = static_cast<std::int32_t>(*from);
      } else {
        __builtin_memcpy(&lanes, from, sizeof lanes);
      }
      return convert<V>(lanes);
    };
    V totals[kRunRows] = {};
    PIPELINE_UNROLL
    for (int row = 1 - kBlockSide; row < kRunRows; ++row) {
      V line{};
      PIPELINE_UNROLL
      for (int i = 0; i < kBlockSide; ++i) line += kaiser(i) * whole(weights + first + row * pitch - i);
      PIPELINE_UNROLL
      for (int n = 0; n < kRunRows; ++n) {
        if (n >= row && n - row < kBlockSide) totals[n] += kaiser(n - row) * line;
      }
    }
    PIPELINE_UNROLL
    for (int n = 0; n < kRunRows; ++n) {
      const std::ptrdiff_t at = first + n * pitch;
      const V removed = whole(sums + at) / greater(totals[n], splat<V>(1.0F));
      const V result = phase.is_wiener ? removed : load_lanes<V>(noisy + at) - removed;
      if constexpr (std::is_arithmetic_v<V>) {
        estimate[at] = result;
      } else {
        store_lanes(estimate + at, result);
      }
    }
  }
};

struct Bm3dKernel {
  Bm3dField field;
  Bm3dPhase phases[2];
  Outside outside;
  int crop = 0;  // From each side.
  int alpha_channel = -1;
  int colours = 0;
  float noise = 0;
  const NoiseProfile* profile = nullptr;  // Takes the place of `noise`.

  PIPELINE_HD float sigma() const { return field.measured != nullptr ? field.measured->sigma : noise; }
  PIPELINE_HD bool stabilises(int channel) const {
    return field.measured != nullptr && field.measured->curve.bends() && channel < colours;
  }
  PIPELINE_HD Pixel stabilised(Pixel pixel, int group) const {
    for (int c = 0; c < kGroup; ++c) {
      if (stabilises(group * kGroup + c)) pixel[c] = field.measured->curve.stabilised(pixel[c]);
    }
    return pixel;
  }
  // -1 for a channel that is not filtered.
  PIPELINE_HD int plane_of(int channel) const {
    const int plane = alpha_channel >= 0 && channel > alpha_channel ? channel - 1 : channel;
    return channel == alpha_channel || plane >= field.planes ? -1 : plane;
  }

  // (x, y) is in the field. Here and in cleaned(), pixels are stabilised.
  PIPELINE_HD void enter(int x, int y, int group, Pixel pixel) const {
    constexpr float kLargest = 1e15F;  // A group's sum of these can still be squared.
    const float scale = 1 / greater(sigma(), 1e-30F);
    for (float& value : pixel.v) value = clamped(value * scale, -kLargest, kLargest);
    if (colours >= 3 && group == 0) {
      pixel = Opponent::from_rgb(pixel);
      if (field.has_coloured_noise()) {
        for (int c = 0; c < Opponent::kPlanes; ++c) pixel[c] *= field.measured->scales[c];
      }
    }
    for (int c = 0; c < kGroup; ++c) {
      if (const int plane = plane_of(group * kGroup + c); plane >= 0)
        field.noisy[field.index(plane, x, y)] = pixel[c];
    }
  }

  // (x, y) is in the image.
  PIPELINE_HD Pixel cleaned(int x, int y, int group, Pixel pixel) const {
    Pixel removed;
    for (int c = 0; c < kGroup; ++c) {
      if (const int plane = plane_of(group * kGroup + c); plane >= 0)
        removed[c] = field.estimate[field.index(plane, x - field.left, y - field.top)];
    }
    if (colours >= 3 && group == 0) {
      if (field.has_coloured_noise()) {
        for (int c = 0; c < Opponent::kPlanes; ++c) removed[c] /= field.measured->scales[c];
      }
      removed = Opponent::to_rgb(removed);
    }
    pixel.add(removed, -sigma());
    return pixel;
  }

  PIPELINE_HD Pixel operator()(const Source& source, int x, int y, int group) const {
    Pixel pixel = cleaned(x + crop, y + crop, group,
                          stabilised(load_pixel(source, {}, x + crop, y + crop, group), group));
    for (int c = 0; c < kGroup; ++c) {
      if (stabilises(group * kGroup + c)) pixel[c] = field.measured->curve.restored(pixel[c]);
    }
    return pixel;
  }
};

// With `is_plain`, one lane at a time.
void bm3d_on_cpu(const Operands& operands, CpuContext& context, Bm3dKernel kernel, bool is_plain);

}  // namespace pipeline
