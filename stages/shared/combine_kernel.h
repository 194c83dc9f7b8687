#pragma once

#include "stages/core/combine_step.h"
#include "stages/core/operands.h"

namespace pipeline {

// Exact at both ends.
template <typename V>
PIPELINE_HD V mixed(V from, V to, V share) {
  const V between = from * (1.0F - share) + to * share;
  return share <= 0.0F ? from : (share >= 1.0F ? to : between);
}

// `weight` is the other's alpha for `over`, and the mask's value for `mask`.
template <typename V>
PIPELINE_HD V combined(CombineStep::Kind kind, V value, V other, V weight, float factor) {
  using enum CombineStep::Kind;
  if (kind == subtract) return value - other;
  if (kind == divide) {
    const V quotient = value / other * factor;
    return other == 0.0F ? V{} : quotient;
  }
  if (kind == add) return value + other;
  if (kind == multiply) return value * other;
  if (kind == blend) return mixed(value, other, splat<V>(factor));
  if (kind == over) return value * (1.0F - weight * factor) + other * factor;
  return mixed(other, value, weight);
}

struct CombineKernel {
  static constexpr int kMostSteps = 8;

  CombineStep steps[kMostSteps];
  int step_count = 0;
  const Source* sources = nullptr;

  // The group of the other image that goes with `group`, and the place in it that goes with channel c.
  PIPELINE_HD static int other_group(const CombineStep& step, int group) {
    return step.other_colours == 1 && step.kind != CombineStep::Kind::mask ? 0 : group;
  }
  PIPELINE_HD static int other_place(const CombineStep& step, int group, int c) {
    if (step.kind == CombineStep::Kind::mask) return c;
    if (group * kGroup + c >= step.colours) return step.other_alpha;
    return step.other_colours == 1 ? 0 : c;
  }
  // A picture serves for each slice of a volume.
  PIPELINE_HD static int row_in(const Source& other, const CombineStep& step, int y) {
    return step.kind == CombineStep::Kind::over ? y - step.y : y % other.height();
  }

  PIPELINE_HD float factor_of(const CombineStep& step) const {
    const bool has_more = step.second >= 0 && step.kind != CombineStep::Kind::mask;
    return has_more ? step.factor * *sources[step.second].view.row<float>(0) : step.factor;
  }

  PIPELINE_HD Pixel operator()(const Source& source, int x, int y, int group) const {
    Pixel pixel = load_pixel(source, {}, x, y, group);
    PIPELINE_NO_UNROLL
    for (int i = 0; i < step_count; ++i) {
      const CombineStep& step = steps[i];
      const Source& image = sources[step.other];
      if (step.kind == CombineStep::Kind::run) {
        pixel = execute(image.prologue, pixel, x, y, group);
        continue;
      }
      if (group * kGroup >= step.channels || !image.holds(x - step.x, row_in(image, step, y))) continue;
      const Pixel other = load_pixel(image, {}, x - step.x, row_in(image, step, y), other_group(step, group));
      const auto at = [&](int place) {
        float value = 1;
        PIPELINE_UNROLL
        for (int c = 0; c < kGroup; ++c) value = place == c ? other[c] : value;
        return value;
      };
      float weight = at(step.other_alpha);
      if (step.kind == CombineStep::Kind::mask)
        weight = load_pixel(sources[step.second], {}, x, row_in(sources[step.second], step, y), 0)[0];
      const float factor = factor_of(step);
      PIPELINE_UNROLL
      for (int c = 0; c < kGroup; ++c) {
        if (group * kGroup + c < step.channels)
          pixel[c] = combined(step.kind, pixel[c], at(other_place(step, group, c)), weight, factor);
      }
    }
    return pixel;
  }
};

}  // namespace pipeline
