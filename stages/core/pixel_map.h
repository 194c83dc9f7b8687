#pragma once

#include <cmath>

#include "stages/core/image.h"

namespace pipeline {

// Where a result lies in its input: its point (x, y) was at origin + x * across + y * down. Whole numbers
// are the corners of pixels, so the first pixel's centre is (0.5, 0.5).
struct PixelMap {
  struct Point {
    double x = 0;
    double y = 0;
    bool operator==(const Point&) const = default;
  };

  Point origin;
  Point across{1, 0};
  Point down{0, 1};
  double first_slice = 0;

  // The centre of the result lies on the centre of the input.
  static PixelMap centred(const Shape& input, const Shape& result, Point across = {1, 0},
                          Point down = {0, 1}) {
    const Point centre = PixelMap{{}, across, down}.to_input({result.width / 2.0, result.height / 2.0});
    return {{input.width / 2.0 - centre.x, input.height / 2.0 - centre.y},
            across,
            down,
            (input.depth - result.depth) / 2.0};
  }

  Point to_input(Point at) const {
    return {origin.x + at.x * across.x + at.y * down.x, origin.y + at.x * across.y + at.y * down.y};
  }

  Point to_result(Point at) const {
    const double area = across.x * down.y - across.y * down.x;
    const Point from{at.x - origin.x, at.y - origin.y};
    return {(from.x * down.y - from.y * down.x) / area, (from.y * across.x - from.x * across.y) / area};
  }

  // `later` starts from this one's result.
  PixelMap then(const PixelMap& later) const {
    const PixelMap linear{{}, across, down};
    return {to_input(later.origin), linear.to_input(later.across), linear.to_input(later.down),
            first_slice + later.first_slice};
  }

  // The width and height of a result's pixel, from those of an input's.
  Point pixel_size(Point before) const {
    return {std::hypot(across.x * before.x, across.y * before.y),
            std::hypot(down.x * before.x, down.y * before.y)};
  }

  bool is_shift() const { return across == Point{1, 0} && down == Point{0, 1}; }
  // Neither turned nor mirrored.
  bool keeps_axes() const { return across.y == 0 && down.x == 0 && across.x > 0 && down.y > 0; }
  bool swaps_axes() const { return across.x == 0 && down.y == 0; }
  bool operator==(const PixelMap&) const = default;
};

}  // namespace pipeline
