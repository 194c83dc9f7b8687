#include "runner/chain/backend.h"

#include <future>
#include <memory>

namespace pipeline {

void run_now(Backend& backend, Job& job) {
  const auto finished = std::make_shared<std::promise<void>>();
  backend.submit(job, [finished] { finished->set_value(); });
  finished->get_future().wait();
}

}  // namespace pipeline
