#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "cuda/backend/resident_backend.h"
#include "runner/batch/devices.h"

namespace pipeline {

// The memory pool and the backends of all pipelines that have the same `run` settings. A backend starts when
// it is first needed, so an array on one card starts no other. Thread-safe.
class SharedDevices {
 public:
  // Throws UsageError.
  static std::shared_ptr<SharedDevices> of(const Config& config);
  explicit SharedDevices(const Config& config);

  const ScheduleOptions& schedule() const { return schedule_; }
  HostPool& pool() { return pool_; }
  Backend& backend(const Config& config);
  // For arrays on that card. Throws UsageError.
  ResidentBackend& resident(const Config& config, int cuda_device);

 private:
  ScheduleOptions schedule_;
  Devices devices_;
  HostPool pool_;
  std::mutex mutex_;
  std::unique_ptr<Backend> backend_;
  std::map<int, std::unique_ptr<ResidentBackend>> resident_;
};

}  // namespace pipeline
