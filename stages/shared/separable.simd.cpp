#include "stages/cpu/simd.h"
#include "stages/shared/separable_kernel.h"
#include "stages/shared/symmetric_taps.simd.h"

namespace pipeline {
namespace {

constexpr int kRows = 4;

// Four rows at once, so that each load serves four sums.
void filter_columns(const SeparableKernel& kernel, const Block& block, int c, int first) {
  const int taps = kernel.window.y.size;
  const int width = block.width + kernel.window.x.size - 1;
  float padded[SeparableKernel::kMaxTaps + 2 * (kRows - 1)] = {};
  __builtin_memcpy(padded + kRows - 1, kernel.column, sizeof(float) * taps);
  for (int x = 0; x < width; x += 2 * kLanes) {
    Vec sums[kRows][2] = {};
    for (int j = 0; j < taps + kRows - 1; ++j) {
      const float* in = block.in[first + j] + c * block.pitch + x;
      const Vec left = load(in);
      const Vec right = load(in + kLanes);
      PIPELINE_UNROLL
      for (int n = 0; n < kRows; ++n) {
        const float weight = padded[j + kRows - 1 - n];
        sums[n][0] += weight * left;
        sums[n][1] += weight * right;
      }
    }
    PIPELINE_UNROLL
    for (int n = 0; n < kRows; ++n) {
      store_lanes(block.scratch + (first + n) * block.pitch + x, sums[n][0]);
      store_lanes(block.scratch + (first + n) * block.pitch + x + kLanes, sums[n][1]);
    }
  }
}

void filter_row(const SeparableKernel& kernel, const float* in, float* out, int width) {
  constexpr int kVectors = kIsa == Isa::avx512 ? 4 : 8;
  for (int x = 0; x < width; x += kVectors * kLanes) {
    Vec sums[kVectors] = {};
    for (int i = 0; i < kernel.window.x.size; ++i) {
      PIPELINE_UNROLL
      for (int n = 0; n < kVectors; ++n) sums[n] += kernel.row[i] * load(in + x + i + n * kLanes);
    }
    PIPELINE_UNROLL
    for (int n = 0; n < kVectors; ++n) store_lanes(out + x + n * kLanes, sums[n]);
  }
}

// For even weights and a window of at least kRunRows: all of the block's windows share their middle rows.
void sum_columns(const SeparableKernel& kernel, const Block& block, int c) {
  const int taps = kernel.window.y.size;
  for (int x = 0; x < block.width + kernel.window.x.size - 1; x += kLanes) {
    const auto at = [&](int j) PIPELINE_INLINE { return load(block.in[j] + c * block.pitch + x); };
    Vec sums[kRunRows] = {};
    for (int j = kRunRows - 1; j < taps; ++j) sums[kRunRows - 1] += at(j);
    PIPELINE_UNROLL
    for (int n = kRunRows - 2; n >= 0; --n) sums[n] = sums[n + 1] + at(n);
    Vec below{};
    PIPELINE_UNROLL
    for (int n = 0; n < kRunRows; ++n) {
      if (n > 0) below += at(taps + n - 1);
      store_lanes(block.scratch + n * block.pitch + x, kernel.column[0] * (sums[n] + below));
    }
  }
}

// For even weights: sums of four neighbours, which four windows share, and then of those.
void sum_row(const SeparableKernel& kernel, const float* in, float* fours, float* out, int width) {
  constexpr int kVectors = 4;
  const int taps = kernel.window.x.size;
  for (int x = 0; x < width + taps - 4; x += kLanes)
    store_lanes(fours + x, (load(in + x) + load(in + x + 1)) + (load(in + x + 2) + load(in + x + 3)));
  for (int x = 0; x < width; x += kVectors * kLanes) {
    Vec sums[kVectors] = {};
    for (int i = 0; i < taps; i += i + 4 <= taps ? 4 : 1) {
      const float* from = (i + 4 <= taps ? fours : in) + x + i;
      PIPELINE_UNROLL
      for (int n = 0; n < kVectors; ++n) sums[n] += load(from + n * kLanes);
    }
    PIPELINE_UNROLL
    for (int n = 0; n < kVectors; ++n) store_lanes(out + x + n * kLanes, kernel.row[0] * sums[n]);
  }
}

bool is_symmetric(const float* weights, int taps) {
  for (int i = 0; i < taps / 2; ++i) {
    if (weights[i] != weights[taps - 1 - i]) return false;
  }
  return taps > 1 && taps % 2 == 1;
}

// Calls function.operator()<radius>().
template <int kRadius = 1, typename Function>
PIPELINE_HD void with_radius(int radius, const Function& function) {
  if (radius == kRadius) return function.template operator()<kRadius>();
  if constexpr (kRadius < SeparableKernel::kMaxReach) with_radius<kRadius + 1>(radius, function);
}

void filter_symmetric_columns(const SeparableKernel& kernel, const Block& block, int c) {
  with_radius(kernel.window.y.size / 2, [&]<int kRadius>() {
    for (int first = 0; first < block.height; first += kSymmetricRows) {
      symmetric_columns<kRadius>(kernel.column, block.in + first, c * block.pitch,
                                 block.scratch + first * block.pitch, block.pitch,
                                 block.width + kernel.window.x.size - 1);
    }
  });
}

void filter_symmetric_row(const SeparableKernel& kernel, const float* in, float* out, int width) {
  with_radius(kernel.window.x.size / 2,
              [&]<int kRadius>() { symmetric_row<kRadius>(kernel.row, in, out, width); });
}

void normalise_cut_windows(const SeparableKernel& kernel, const Block& block, int y, float* out) {
  const Window& window = kernel.window;
  const float gain = kernel.gain_y(y, block.input.height);
  if (gain != 1) {
    for (int x = 0; x < block.width; ++x) out[x] *= gain;
  }
  const int left_end = clamped(window.x.before - block.x, 0, block.width);
  const int right_start = clamped(block.input.width - window.x.after() - block.x, left_end, block.width);
  for (int x = 0; x < left_end; ++x) out[x] *= kernel.gain_x(block.x + x, block.input.width);
  for (int x = right_start; x < block.width; ++x) out[x] *= kernel.gain_x(block.x + x, block.input.width);
}

}  // namespace

template <>
void simd_kernel<kIsa>(const SeparableKernel& kernel, const Block& block) {
  const Window& window = kernel.window;
  const bool symmetric = !kernel.is_even && is_symmetric(kernel.row, window.x.size) &&
                         is_symmetric(kernel.column, window.y.size);
  for (int c = 0; c < block.planes; ++c) {
    if (symmetric) {
      filter_symmetric_columns(kernel, block, c);
    } else if (kernel.is_even && window.y.size >= kRunRows) {
      sum_columns(kernel, block, c);
    } else {
      for (int first = 0; first < block.height; first += kRows) filter_columns(kernel, block, c, first);
    }
    for (int n = 0; n < block.height; ++n) {
      float* out = block.out[n] + c * block.pitch;
      const float* centre = block.in[n + window.y.before] + c * block.pitch + window.x.before;
      if (block.group * kGroup + c == kernel.kept_channel) {
        __builtin_memcpy(out, centre, sizeof(float) * block.width);
        continue;
      }
      const float* in = block.scratch + n * block.pitch;
      if (symmetric) {
        filter_symmetric_row(kernel, in, out, block.width);
      } else if (kernel.is_even && window.x.size >= 8) {
        sum_row(kernel, in, block.scratch + kRunRows * block.pitch, out, block.width);
      } else {
        filter_row(kernel, in, out, block.width);
      }
      if (window.border == Border::shrink) normalise_cut_windows(kernel, block, block.y + n, out);
      if (!kernel.sharpens) continue;
      for (int x = 0; x < block.width; x += kLanes)
        store_lanes(out + x, kernel.sharpening(load(centre + x), load(out + x)));
    }
  }
}

}  // namespace pipeline
