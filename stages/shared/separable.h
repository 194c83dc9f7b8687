#pragma once

#include <optional>
#include <vector>

#include "stages/core/lowering.h"
#include "stages/shared/column_filter.h"

namespace pipeline {

struct SeparableFilter {
  Window window;
  // In the order of the window. Under `border: shrink` none may be negative.
  std::vector<float> row;
  std::vector<float> column;
  int kept_channel = -1;
};

bool fits_one_pass(const Window& window);

// Lowers to one pass where the window is small, and otherwise to two. With `sharpening`, the filter is the
// blur of an unsharp mask.
void lower_separable(Lowering& lowering, const SeparableFilter& filter,
                     const std::optional<Sharpening>& sharpening = {});

// A mean, minimum or maximum, in two passes whose cost does not grow with the window.
void lower_sliding(Lowering& lowering, Window window, Reduction reduction);

}  // namespace pipeline
