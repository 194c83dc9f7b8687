#pragma once

#include "stages/core/lowering.h"

namespace pipeline {

// What `denoise` does to a volume. With `is_thorough` it searches wider, and twice.
void lower_volume_denoise(Lowering& lowering, float strength, bool is_thorough);

}  // namespace pipeline
