#pragma once

// What `denoise` must do on every backend.

#include "tests/stages/harness.h"

namespace pipeline::testing {

// Against the values that denoise_reference.py wrote.
void check_denoise_against_pytorch(Backend& backend, double tolerance);

void check_denoise_tiles_against_whole(Backend& backend, double tolerance);

}  // namespace pipeline::testing
