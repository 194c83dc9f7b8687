#pragma once

#include <functional>

#include "stages/core/window.h"

namespace pipeline {

// Convolves 8-bit pixels to 8-bit pixels in registers alone. A window of up to 5x5 is so little work that a
// tile's trips through shared memory would take longer. weight(i, j) is from the window's corner. Returns
// false, with nothing queued, for other work.
[[nodiscard]] bool try_small_convolution(const Operands& operands, CudaContext& context, const Window& window,
                                         const std::function<float(int, int)>& weight);

}  // namespace pipeline
