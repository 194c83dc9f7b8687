#include "stages/cpu/simd.h"
#include "stages/shared/separable_kernel.h"

namespace pipeline {
namespace {

constexpr int kRows = 4;

// Four rows at once, so that each load serves four sums.
void filter_columns(const SeparableKernel& kernel, const Block& block, int c) {
  const int taps = kernel.window.y.size;
  const int width = block.width + kernel.window.x.size - 1;
  float padded[SeparableKernel::kMaxTaps + 2 * (kRows - 1)] = {};
  __builtin_memcpy(padded + kRows - 1, kernel.column, sizeof(float) * taps);
  for (int x = 0; x < width; x += 2 * kLanes) {
    Vec sums[kRows][2] = {};
    for (int j = 0; j < taps + kRows - 1; ++j) {
      const float* in = block.in[j] + c * block.pitch + x;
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
      store_lanes(block.scratch + n * block.pitch + x, sums[n][0]);
      store_lanes(block.scratch + n * block.pitch + x + kLanes, sums[n][1]);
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
  for (int c = 0; c < block.planes; ++c) {
    filter_columns(kernel, block, c);
    for (int n = 0; n < block.height; ++n) {
      float* out = block.out[n] + c * block.pitch;
      const float* centre = block.in[n + window.y.before] + c * block.pitch + window.x.before;
      if (block.group * kGroup + c == kernel.kept_channel) {
        __builtin_memcpy(out, centre, sizeof(float) * block.width);
        continue;
      }
      filter_row(kernel, block.scratch + n * block.pitch, out, block.width);
      if (window.border == Border::shrink) normalise_cut_windows(kernel, block, block.y + n, out);
      if (!kernel.sharpens) continue;
      for (int x = 0; x < block.width; x += kLanes)
        store_lanes(out + x, kernel.sharpening(load(centre + x), load(out + x)));
    }
  }
}

}  // namespace pipeline
