#pragma once

#include "stages/core/lowering.h"

namespace pipeline {

// Adds up the first `channels` of each tall strip of pixels, in doubles and in one order.
struct StripSum {
  static constexpr int kWidth = 8;
  static constexpr int kHeight = 64;

  int channels = 1;
  double factor = 1;

  PIPELINE_HD Pixel operator()(const Source& source, int x, int y, int /*group*/) const {
    double sum = 0;
    for (int row = y * kHeight; row < lesser((y + 1) * kHeight, source.height()); ++row) {
      for (int column = x * kWidth; column < lesser((x + 1) * kWidth, source.width()); ++column) {
        for (int group = 0; group < group_count(channels); ++group) {
          const Pixel pixel = load_pixel(source, {}, column, row, group);
          for (int c = 0; c < kGroup; ++c) sum += group * kGroup + c < channels ? pixel[c] : 0;
        }
      }
    }
    return {{static_cast<float>(sum * factor)}};
  }
};

// One pixel, which holds the mean of the first `channels` of `image`.
Lowering::Held mean_of(Lowering& lowering, Lowering::Held image, Shape shape, int channels);

}  // namespace pipeline
