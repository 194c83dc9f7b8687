#pragma once

#include <cfloat>

#include "stages/core/operands.h"
#include "stages/core/projection_stage.h"
#include "stages/rank/network.h"

namespace pipeline {

// Reduces a volume of bare floats along z.
struct ProjectionKernel {
  using Method = ProjectionStage::Method;

  Method method = Method::max;
  Shape input;

  PIPELINE_HD Pixel operator()(const Source& source, int x, int y, int group) const {
    Pixel pixel;
    for (int c = 0; c < channels_in_group(input.channels, group); ++c) {
      const int sample = x * input.channels + group * kGroup + c;
      pixel[c] = reduce([&](int z) { return source.view.row<float>(z * input.height + y)[sample]; });
    }
    return pixel;
  }

 private:
  template <typename At>
  PIPELINE_HD float reduce(const At& at) const {
    if (method == Method::median) {
      const auto upper_middle = [&](float sign) {
        return sign * select_middle<float>([&](const auto& take) PIPELINE_INLINE {
                 for (int z = 0; z < input.depth; ++z) take(sign * at(z));
               });
      };
      return input.depth % 2 == 1 ? upper_middle(1) : 0.5F * upper_middle(1) + 0.5F * upper_middle(-1);
    }
    if (method == Method::max || method == Method::min) {
      float extreme = at(0);
      for (int z = 1; z < input.depth; ++z)
        extreme = method == Method::max ? greater(extreme, at(z)) : lesser(extreme, at(z));
      return extreme;
    }
    double sum = 0;
    for (int z = 0; z < input.depth; ++z) sum += at(z);
    return clamped(static_cast<float>(method == Method::mean ? sum / input.depth : sum), -FLT_MAX, FLT_MAX);
  }
};

}  // namespace pipeline
