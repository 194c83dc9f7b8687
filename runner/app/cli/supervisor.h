#pragma once

#include <atomic>
#include <functional>

namespace pipeline {

// Set by SIGINT, SIGTERM or SIGHUP once supervise() has been called.
std::atomic<bool>& stop_flag();
// The first of those to arrive, or 0.
int caught_signal();

// Runs `work`, and calls `tick` ten times a second on another thread. If the work has not ended soon after
// a signal, as inside a codec with a huge image, calls `give_up` there and exits.
void supervise(const std::function<void()>& work, const std::function<void()>& tick,
               const std::function<void()>& give_up);

}  // namespace pipeline
