#pragma once

// What motion estimation and `denoise` with `frames` must do on every backend.

#include "tests/stages/harness.h"

namespace pipeline::testing {

// Against the values that denoise_reference.py wrote. The vectors must be the very same.
void check_footage_against_pytorch(Backend& backend, double tolerance);

void check_motion_of_a_noisy_pan(Backend& backend);

// On sizes from one pixel up.
void check_same_vectors(Backend& one, Backend& other);

}  // namespace pipeline::testing
