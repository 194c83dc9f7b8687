#pragma once

#include "stages/core/lowering.h"

namespace pipeline {

// Takes the median only where the original lies far from it.
struct OutlierKernel {
  Source original;
  Shape input;
  Shape output;  // Smaller with `border: valid`.
  float threshold = 0;

  // Where the centre of the window lies in the original.
  PIPELINE_HD static int centre(int at, int input_side, int output_side) {
    return at + (input_side - output_side + 1) / 2;
  }
  PIPELINE_HD int original_row(int row) const {
    return centre(row / output.height, input.depth, output.depth) * input.height +
           centre(row % output.height, input.height, output.height);
  }

  PIPELINE_HD Pixel operator()(const Source& medians, int x, int y, int group) const {
    Pixel pixel = load_pixel(original, {}, centre(x, input.width, output.width), original_row(y), group);
    const Pixel median = load_pixel(medians, {}, x, y, group);
    for (int c = 0; c < kGroup; ++c) {
      // A difference of just the threshold, in whole levels, must not pass it by rounding.
      const float slack = 0x1p-22F * greater(magnitude(pixel[c]), magnitude(median[c]));
      if (magnitude(pixel[c] - median[c]) > threshold + slack) pixel[c] = median[c];
    }
    return pixel;
  }
};

// The image is the median of `original`, which has the shape `input`.
void keep_all_but_outliers(Lowering& lowering, Lowering::Held original, Shape input, float threshold);

}  // namespace pipeline
