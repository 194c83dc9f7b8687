#pragma once

#include <cstdint>

#include "stages/core/operands.h"

namespace pipeline {

// Makes premultiplied colour and alpha of how much of each pixel the letters cover.
struct LetteringKernel {
  const std::uint8_t* coverage = nullptr;
  int width = 0;
  Pixel colour;  // With 1 in the place of alpha.

  PIPELINE_HD Pixel operator()(const Source& /*unused*/, int x, int y, int /*group*/) const {
    Pixel pixel;
    pixel.add(colour, static_cast<float>(coverage[static_cast<std::size_t>(y) * width + x]) / 255);
    return pixel;
  }
};

}  // namespace pipeline
