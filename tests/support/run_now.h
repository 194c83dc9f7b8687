#pragma once

#include <future>
#include <memory>

#include "runner/chain/backend.h"

namespace pipeline {

// Submits a job and waits for it, for tests of a backend without the engine.
inline void run_now(Backend& backend, Job& job) {
  const auto finished = std::make_shared<std::promise<void>>();
  backend.submit(job, [finished] { finished->set_value(); });
  finished->get_future().wait();
}

}  // namespace pipeline
