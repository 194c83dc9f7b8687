#pragma once

#include <functional>

#include "runner/engine/engine.h"

namespace pipeline {

// Takes one frame after the other through the chain on the calling thread, which saves the scheduler's
// hand-overs. The backend must be done when submit() returns. It throws whatever fails, and calls neither
// commit() nor finish().
void run_in_turn(const Engine& engine, const Sequence& sequence, const std::function<void()>& after_frame);

}  // namespace pipeline
