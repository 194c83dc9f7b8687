#pragma once

#include "stages/cpu/stencil.h"

namespace pipeline {

// The median of any window on the CPU, exact for floats, at a cost that grows with its side and not its area.
void sliding_median(const Window& window, const Block& block);

}  // namespace pipeline
