#pragma once

#include <cstdint>
#include <vector>

#include "stages/core/border.h"

namespace pipeline {

enum class ResizeFilter : std::uint8_t { lanczos, cubic, linear, box, nearest };

// How each output position on one axis is made from a run of input positions.
struct AxisTable {
  int taps = 1;
  std::vector<int> first;      // Never decreasing; may lie outside the image.
  std::vector<float> weights;  // weights[tap * size() + position]

  int size() const { return static_cast<int>(first.size()); }
};

// Spreads `output` pixels over `covered` of `input`, whose middle lies `shift` past the input's. Throws
// StageError when `valid` leaves none.
AxisTable make_axis(int input, double covered, double shift, int output, ResizeFilter filter, Border border);

AxisTable unchanged_axis(int size);

}  // namespace pipeline
