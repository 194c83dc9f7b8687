#pragma once

#include "stages/shared/separable_kernel.h"

namespace pipeline {

// Filters 8-bit pixels to 8-bit pixels on tensor cores. Returns false, with nothing queued, for other work.
[[nodiscard]] bool try_byte_separable(const Operands& operands, CudaContext& context,
                                      const SeparableKernel& kernel);

}  // namespace pipeline
