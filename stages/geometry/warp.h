#pragma once

#include "stages/cpu/stencil.h"
#include "stages/shared/cubic.h"

namespace pipeline {

// Output pixel (x, y) is the input at origin + x * across + y * down, with pixel centres on whole numbers.
struct WarpKernel {
  struct Point {
    double x;
    double y;
  };

  Point origin;
  Point across;
  Point down;
  int taps = 1;  // On each axis: 1 where the positions are whole, 2 for linear, 4 for cubic.
  Outside outside;

  PIPELINE_HD Point position(int x, int y) const {
    return {origin.x + x * across.x + y * down.x, origin.y + x * across.y + y * down.y};
  }
  PIPELINE_HD int taps_before() const { return taps == 4 ? 1 : 0; }

  template <typename V>
  PIPELINE_HD V weight(int tap, V fraction) const {
    if (taps < 4) return tap == 0 ? 1.0F - fraction : fraction;
    const V distance = magnitude(fraction - static_cast<float>(tap - 1));
    return tap == 1 || tap == 2 ? cubic_within_one(distance) : cubic_beyond_one(distance);
  }

  // The input under an area, with a pixel to spare for rounding.
  PIPELINE_HD Area footprint(const Area& area) const {
    const Point corner = position(area.x, area.y);
    const auto range = [&](double start, double step_x, double step_y, int& first,
                           int& count) PIPELINE_INLINE {
      const double along = step_x * (area.width - 1);
      const double below = step_y * (area.height - 1);
      first = static_cast<int>(floor(start + lesser(along, 0.0) + lesser(below, 0.0))) - taps_before() - 1;
      count = static_cast<int>(fabs(along) + fabs(below)) + taps + 4;
    };
    Area result = area;
    range(corner.x, across.x, down.x, result.x, result.width);
    range(corner.y, across.y, down.y, result.y, result.height);
    return result;
  }

  PIPELINE_HD Pixel operator()(const Source& source, int x, int y, int group) const {
    const Point at = position(x, y);
    const int left = static_cast<int>(floor(at.x));
    const int top = static_cast<int>(floor(at.y));
    Pixel sum;
    for (int j = 0; j < taps; ++j) {
      for (int i = 0; i < taps; ++i) {
        sum.add(load_pixel(source, outside, left + i - taps_before(), top + j - taps_before(), group),
                weight(i, static_cast<float>(at.x - left)) * weight(j, static_cast<float>(at.y - top)));
      }
    }
    return sum;
  }
};

}  // namespace pipeline
