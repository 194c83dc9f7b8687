#pragma once

#include "stages/motion/blocks.h"

namespace pipeline::motion {

// Moves another frame onto the frame itself. All three images are bare floats.
struct Compensation {
  ImageView frame;
  ImageView vectors;
  int other = 0;  // Its place among those of the estimate.

  PIPELINE_HD Pixel operator()(const Source& source, int x, int y, int /*group*/) const {
    const Pixel flow = flow_at(x, y);
    const auto exceeds = [](int at, float step, int extent) {
      return step < -0.5F - static_cast<float>(at) || step > static_cast<float>(extent - at) - 0.5F;
    };
    if (exceeds(x, flow[0], source.width()) || exceeds(y, flow[1], source.height())) {
      const float* own = frame.row<float>(y) + std::ptrdiff_t{3} * x;
      return {{own[0], own[1], own[2], 0}};
    }
    const float left = floorf(flow[0]);
    const float top = floorf(flow[1]);
    const Pixel across = weights_for(flow[0] - left);
    const Pixel down = weights_for(flow[1] - top);
    Pixel sum{{0, 0, 0, 1 + lesser(magnitude(flow[0]) + magnitude(flow[1]), 2.0F)}};
    PIPELINE_UNROLL
    for (int j = 0; j < 4; ++j) {
      const float* row =
          source.view.row<float>(clamped(y + static_cast<int>(top) + j - 1, 0, source.height() - 1));
      PIPELINE_UNROLL
      for (int i = 0; i < 4; ++i) {
        const float* at =
            row + std::ptrdiff_t{3} * clamped(x + static_cast<int>(left) + i - 1, 0, source.width() - 1);
        PIPELINE_UNROLL
        for (int c = 0; c < 3; ++c) sum[c] += across[i] * down[j] * at[c];
      }
    }
    return sum;
  }

 private:
  // Between the centres of the four nearest blocks. The products are exact in floats.
  PIPELINE_HD Pixel flow_at(int x, int y) const {
    const int rows = ceil_div(frame.format.shape.height, kBlock);
    const int from_left = 2 * x + 1 + kBlock;
    const int from_top = 2 * y + 1 + kBlock;
    Pixel flow;
    PIPELINE_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int column = clamped(from_left / (2 * kBlock) - 1 + i % 2, 0, vectors.format.shape.width - 1);
      const int row = clamped(from_top / (2 * kBlock) - 1 + i / 2, 0, rows - 1);
      const auto share = [](int from, int is_second) {
        const float fraction = static_cast<float>(from % (2 * kBlock)) / (2 * kBlock);
        return is_second != 0 ? fraction : 1 - fraction;
      };
      const float* vector = vectors.row<float>(other * rows + row) + std::ptrdiff_t{2} * column;
      flow.add({{vector[0], vector[1]}}, share(from_left, i % 2) * share(from_top, i / 2));
    }
    return flow;
  }

  // Keys's cubic with a = -0.75, which keeps more fine detail than Catmull-Rom.
  PIPELINE_HD static Pixel weights_for(float fraction) {
    const auto inner = [](float d) { return (1.25F * d - 2.25F) * d * d + 1; };
    const auto outer = [](float d) { return ((-0.75F * d + 3.75F) * d - 6) * d + 3; };
    return {{outer(fraction + 1), inner(fraction), inner(1 - fraction), outer(2 - fraction)}};
  }
};

}  // namespace pipeline::motion
