#pragma once

#include <atomic>
#include <functional>

#include "pipeline/pipeline.h"

namespace pipeline {

// Runs `work` on another thread, which leaves the caller's free for on_progress: a host such as MATLAB may be
// called on that one alone. The flag that `work` gets is set when it should end early.
void watch(const RunControl& control, const std::function<void(std::atomic<bool>& stop)>& work,
           const std::function<RunProgress()>& progress);

}  // namespace pipeline
