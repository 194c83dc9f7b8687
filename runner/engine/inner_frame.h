#pragma once

#include "runner/engine/engine.h"

namespace pipeline {

// For a source that makes its frames from others, as a projection does. It takes one of those through the
// chain on the calling thread, and waits for the backend. Throws whatever fails.
Picture filter_inner_frame(const Engine& engine, FrameWindow window, const OutputRequest& request,
                           Findings& findings);

}  // namespace pipeline
