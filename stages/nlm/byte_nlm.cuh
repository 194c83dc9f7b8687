#pragma once

#include "stages/nlm/nlm_kernel.h"

namespace pipeline {

// Denoises one frame of 8-bit RGB pixels whose noise is given. Returns false, with nothing queued, for other
// work.
[[nodiscard]] bool try_byte_nlm(const Operands& operands, CudaContext& context, const NlmKernel& kernel);

}  // namespace pipeline
