#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cuda/backend/cuda_backend.h"
#include "runner/batch/config/config.h"
#include "runner/chain/backend.h"
#include "runner/engine/engine.h"

namespace pipeline {

// The cards that a choice comes to; none means the CPU.
struct Devices {
  std::vector<CudaDevice> cards;
  std::string note;  // Why `auto` came to the CPU, or left a card out.
};

// Loads the driver, which takes a while, but creates no context. Throws UsageError.
Devices find_devices(const DeviceChoice& choice);

// The config's threads and memory, or what this machine allows.
ScheduleOptions schedule_options_for(const Config& config);

std::unique_ptr<Backend> make_backend(HostPool& pool, const Config& config, const Devices& devices);

}  // namespace pipeline
