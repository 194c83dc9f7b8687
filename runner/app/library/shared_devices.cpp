#include "runner/app/library/shared_devices.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

namespace pipeline {

std::shared_ptr<SharedDevices> SharedDevices::of(const Config& config) {
  const auto key = std::tuple(config.device.kind, config.device.indices, config.threads, config.streams,
                              config.memory, config.device_memory);
  static std::mutex mutex;
  static std::map<std::remove_const_t<decltype(key)>, std::weak_ptr<SharedDevices>> living;
  const std::scoped_lock lock(mutex);
  std::erase_if(living, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<SharedDevices> devices = living[key].lock();
  if (!devices) living[key] = devices = std::make_shared<SharedDevices>(config);
  return devices;
}

SharedDevices::SharedDevices(const Config& config)
    : schedule_(schedule_options_for(config)),
      devices_(find_devices(config.device)),
      pool_(schedule_.budget_bytes) {}

Backend& SharedDevices::backend(const Config& config) {
  const std::scoped_lock lock(mutex_);
  if (!backend_) backend_ = make_backend(pool_, config, devices_);
  return *backend_;
}

ResidentBackend& SharedDevices::resident(const Config& config, int cuda_device) {
  if (std::ranges::count(devices_.cards, cuda_device, &CudaDevice::index) == 0) {
    const bool is_automatic = config.device.kind == DeviceChoice::Kind::automatic;
    const std::string why = devices_.note.empty() ? "there is no such card" : devices_.note;
    throw UsageError(fmt::format(
        "the array is on cuda:{}, {}", cuda_device,
        is_automatic ? "which is not usable: " + why
                     : "which is not this pipeline's device; move the array, or choose the device auto"));
  }
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<ResidentBackend>& backend = resident_[cuda_device];
  if (!backend) backend = make_resident_backend(pool_, cuda_device);
  return *backend;
}

}  // namespace pipeline
