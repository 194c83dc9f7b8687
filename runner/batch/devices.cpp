#include "runner/batch/devices.h"

#include <fmt/format.h>

#include <algorithm>

#include "runner/base/resources.h"
#include "runner/base/text.h"
#include "runner/chain/cpu_backend.h"

namespace pipeline {

Devices find_devices(const DeviceChoice& choice) {
  if (choice.kind == DeviceChoice::Kind::cpu) return {};
  CudaSurvey survey = survey_cuda();
  if (choice.kind == DeviceChoice::Kind::cuda && survey.devices.empty()) {
    throw UsageError("CUDA is not usable: " + survey.problem + "; pass --device auto or --device cpu");
  }
  if (choice.indices.empty()) return {std::move(survey.devices), survey.problem};

  Devices devices;
  for (const int index : choice.indices) {
    const auto found = std::ranges::find(survey.devices, index, &CudaDevice::index);
    if (found == survey.devices.end()) {
      throw UsageError(fmt::format("there is no usable cuda:{}; 'pipeline devices' lists the {}", index,
                                   counted(survey.devices.size(), "card")));
    }
    devices.cards.push_back(*found);
  }
  return devices;
}

ScheduleOptions schedule_options_for(const Config& config) {
  const CgroupLimits limits = read_process_limits();
  return {config.threads.value_or(default_threads(limits)),
          config.memory.value_or(default_memory_budget(limits))};
}

std::unique_ptr<Backend> make_backend(HostPool& pool, const Config& config, const Devices& devices) {
  if (devices.cards.empty()) return make_cpu_backend(pool);
  return make_cuda_backend(pool, {devices.cards, config.streams, config.device_memory.value_or(0),
                                  config.device.kind == DeviceChoice::Kind::automatic});
}

}  // namespace pipeline
