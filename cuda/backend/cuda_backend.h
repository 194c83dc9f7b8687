#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runner/chain/backend.h"

namespace pipeline {

struct CudaDevice {
  int index = 0;
  std::string name;
  int compute_major = 0;
  int compute_minor = 0;
  std::size_t memory_bytes = 0;
};

struct CudaSurvey {
  std::vector<CudaDevice> devices;  // The usable ones.
  std::string problem;              // Why there are none, or why one was left out.
};

// Works in builds without CUDA and on machines without a driver. Creates no context.
CudaSurvey survey_cuda();

struct CudaOptions {
  std::vector<CudaDevice> devices;       // One named twice counts as two.
  int streams = 8;                       // For each device.
  std::size_t device_memory = 0;         // A cap for each device; 0 leaves it to what is free.
  bool may_use_cpu = false;              // If no card can be started.
  std::size_t shared_memory = SIZE_MAX;  // A cap for each block, with which a large card stands for a small.
};

// Returns at once; the contexts come up on the streams' own threads. A card that cannot be started is left
// out, and the next job's notes say so.
std::unique_ptr<Backend> make_cuda_backend(HostPool& pool, const CudaOptions& options);

}  // namespace pipeline
