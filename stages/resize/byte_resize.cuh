#pragma once

#include "stages/resize/resize_kernel.h"

namespace pipeline {

// Resizes 8-bit pixels to 8-bit pixels on tensor cores. Returns false, with nothing queued, for other work
// and for large reductions.
[[nodiscard]] bool try_byte_resize(const Operands& operands, CudaContext& context,
                                   const ResizeLaunch& kernel);

}  // namespace pipeline
