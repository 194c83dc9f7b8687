#pragma once

#include <functional>

#include "stages/core/window.h"

namespace pipeline {

// Convolves 8-bit pixels to 8-bit pixels on tensor cores, for windows of up to 5x5. weight(i, j) is from the
// window's corner. Returns false, with nothing queued, for other work.
[[nodiscard]] bool try_small_convolution(const Operands& operands, CudaContext& context, const Window& window,
                                         const std::function<float(int, int)>& weight);

}  // namespace pipeline
