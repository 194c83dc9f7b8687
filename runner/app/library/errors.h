#pragma once

#include "pipeline/pipeline.h"
#include "runner/chain/backend.h"

namespace pipeline {

// Call it in a catch block.
[[noreturn]] void rethrow_as_error();

// Whatever `work` throws leaves as an Error.
template <typename Work>
auto with_public_errors(const Work& work) {
  try {
    return work();
  } catch (...) {
    rethrow_as_error();
  }
}

Error error_for(const JobFailure& failure);

}  // namespace pipeline
