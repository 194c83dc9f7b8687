#pragma once

namespace pipeline {

// Asks Linux for short turns on a core, in exchange for which this thread and those that it starts need not
// wait for a busy core when they wake. Kernels before 6.12 ignore it.
void ask_for_short_turns();

}  // namespace pipeline
