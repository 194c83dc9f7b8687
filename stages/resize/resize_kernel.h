#pragma once

#include "stages/cpu/stencil.h"

namespace pipeline {

// An AxisTable where the kernel runs.
struct AxisView {
  int size = 0;
  int taps = 0;
  const int* first = nullptr;
  const float* weights = nullptr;

  PIPELINE_HD float weight(int position, int tap) const {
    return weights[static_cast<std::size_t>(tap) * size + position];
  }
  // How many input positions `count` outputs from `position` on read.
  PIPELINE_HD int span(int position, int count) const {
    return first[lesser(position + count, size) - 1] + taps - first[position];
  }
};

struct ResizeKernel {
  AxisView x;
  AxisView y;
  Outside outside;

  PIPELINE_HD Pixel operator()(const Source& source, int at_x, int at_y, int group) const {
    Pixel sum;
    for (int i = 0; i < x.taps; ++i) {
      Pixel column;
      for (int j = 0; j < y.taps; ++j)
        column.add(load_pixel(source, outside, x.first[at_x] + i, y.first[at_y] + j, group),
                   y.weight(at_y, j));
      sum.add(column, x.weight(at_x, i));
    }
    return sum;
  }
};

// The launch sizes its tiles from the host's tables.
struct ResizeLaunch {
  ResizeKernel host;
  ResizeKernel device;
};

}  // namespace pipeline
