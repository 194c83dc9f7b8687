#pragma once

#include <string>

#include "stages/core/stage.h"
#include "stages/core/window.h"

namespace pipeline {

// For a filter that visits each place of each window. One that dwarfs the picture is a slip, and would take
// days. Throws StageError.
inline void check_window_suits(const Window& window, const Shape& picture) {
  const auto places = static_cast<std::size_t>(window.x.size) * window.y.size;
  if (places <= std::size_t{2048} * 2048 || places <= 16 * picture.pixels()) return;
  throw StageError("a window of " + std::to_string(window.x.size) + "x" + std::to_string(window.y.size) +
                   " is many times larger than the image");
}

}  // namespace pipeline
