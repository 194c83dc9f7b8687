#pragma once

#include <cstdio>
#include <cstdlib>

#include "cuda/backend/cuda_backend.h"
#include "tests/stages/harness.h"

namespace pipeline::testing {

// One stream on the first device. Without one, the program ends as skipped.
inline std::unique_ptr<Backend> gpu_or_skip(std::size_t device_memory = 0,
                                            std::size_t shared_memory = SIZE_MAX) {
  const CudaSurvey survey = survey_cuda();
  if (survey.devices.empty()) {
    std::printf("skipped: %s\n", survey.problem.c_str());
    std::exit(77);
  }
  return make_cuda_backend(pool(), {.devices = {survey.devices[0]},
                                    .streams = 1,
                                    .device_memory = device_memory,
                                    .shared_memory = shared_memory});
}

}  // namespace pipeline::testing
