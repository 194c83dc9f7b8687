#pragma once

#include "stages/cpu/stencil.h"
#include "stages/noise/profile.h"

namespace pipeline {

// A candidate's weight is 2^min(0, bias - scale * the sum of squared differences of the two patches).
struct NlmWeights {
  float scale;
  float bias;

  // For patches of `count` noisy samples.
  PIPELINE_HD static NlmWeights of(int count, float noise, float strength) {
    constexpr float kLog2E = 1.442695041F;
    const auto samples = static_cast<float>(count);
    const float sigma = greater(noise, 1e-12F);
    // The mean over more samples varies less, so it takes a narrower bell to tell patches apart.
    const float h = strength * 1.3F / square_root(square_root(samples));
    return {kLog2E / (samples * h * h) / sigma / sigma, 2 * kLog2E / (h * h)};
  }

  template <typename V>
  PIPELINE_HD V operator()(V distance) const {
    const V exponent = bias - scale * distance;
    return power_of_two(lesser(V{}, exponent));
  }
};

struct NlmKernel {
  Window window;  // The search window and the patches around it.
  int patch = 1;
  int search = 1;
  float strength = 1;
  int alpha_channel = -1;
  int colours = 0;
  float noise = 0;
  const NoiseProfile* measured_noise = nullptr;  // Takes the place of `noise`.
  int other_count = 0;                           // Neighbouring frames to search.
  const Source* others = nullptr;

  PIPELINE_HD NlmWeights weights(int planes, int group) const {
    // Alpha is compared but has no noise, so it does not count as a sample.
    return NlmWeights::of(patch * patch * (group == 0 && alpha_channel >= 0 ? planes - 1 : planes),
                          measured_noise != nullptr ? measured_noise->as_white : noise, strength);
  }

  // How many of a group's first planes are filtered through the noise's curve.
  PIPELINE_HD int stabilised_planes(int group) const {
    if (measured_noise == nullptr || !measured_noise->curve.bends()) return 0;
    return clamped(colours - group * kGroup, 0, int{kGroup});
  }

  // Under `shrink` only the search is cut: a patch needs all its pixels to be compared with another.
  PIPELINE_HD Border patch_border() const {
    return window.border == Border::shrink ? Border::clamp : window.border;
  }

  PIPELINE_HD Pixel operator()(const Source& source, int x, int y, int group) const {
    const int planes = channels_in_group(source.channels, group);
    const NlmWeights weight_of = weights(planes, group);
    const int stabilised = stabilised_planes(group);
    const auto at = [&](const Source& frame, int i, int j) {
      Pixel pixel = load_pixel(frame, {patch_border(), {}}, window.left(x) + i, window.top(y) + j, group);
      for (int c = 0; c < kGroup; ++c) {
        if (c < stabilised) pixel[c] = measured_noise->curve.stabilised(pixel[c]);
      }
      return pixel;
    };
    Pixel sum;
    float total = 0;
    for (int row = 0; row < search * (1 + other_count); ++row) {
      const Source& frame = row < search ? source : others[row / search - 1];
      const int dy = row % search;
      for (int dx = 0; dx < search; ++dx) {
        if (window.border == Border::shrink && !source.holds(x + dx - search / 2, y + dy - search / 2))
          continue;
        float distance = 0;
        for (int i = 0; i < patch * patch; ++i) {
          const Pixel own = at(source, search / 2 + i % patch, search / 2 + i / patch);
          const Pixel other = at(frame, dx + i % patch, dy + i / patch);
          for (int c = 0; c < kGroup; ++c)
            distance += c < planes ? (own[c] - other[c]) * (own[c] - other[c]) : 0;
        }
        const float weight = weight_of(distance);
        sum.add(at(frame, dx + patch / 2, dy + patch / 2), weight);
        total += weight;
      }
    }
    for (float& value : sum.v) value /= total;
    for (int c = 0; c < kGroup; ++c) {
      if (c < stabilised) sum[c] = measured_noise->curve.restored(sum[c]);
    }
    return sum;
  }

  static constexpr int kCpuRows = 64;

  StencilShape cpu_shape() const {
    return {.window = {window.x, window.y, patch_border()},
            .rows = kCpuRows,
            .width = 128,
            .scratch_rows = 3 * kCpuRows + patch + search,
            .sources = 1 + other_count};
  }
};

}  // namespace pipeline
