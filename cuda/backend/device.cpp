#include "cuda/backend/device.h"

#include <algorithm>

#include "cuda/runtime/error.h"

namespace pipeline {

void Device::attach() {
  check(cudaSetDevice(index_));
  const std::scoped_lock lock(mutex_);
  if (pool_) return;
  if (sets_flags_) check(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  int shared_memory = 0;
  check(cudaDeviceGetAttribute(&shared_memory, cudaDevAttrMaxSharedMemoryPerBlockOptin, index_));
  shared_memory_limit_ = std::min<std::size_t>(shared_memory_limit_, shared_memory);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  // Another process has filled the card.
  constexpr std::size_t kLeastUseful = std::size_t{256} << 20;
  if (free < kLeastUseful) check(cudaErrorMemoryAllocation);
  free -= free / 10;  // For kernels' code and stacks, and for spare_bytes().
  capacity_ = capacity_ == 0 ? free : std::min(capacity_, free);
  pool_ = make_memory_pool(index_);
}

Device::Reservation::Reservation(Device& device, std::size_t bytes) : device_(device), bytes_(bytes) {
  std::unique_lock lock(device.mutex_);
  const std::uint64_t ticket = device.tickets_++;
  device.changed_.wait(
      lock, [&] { return device.served_ == ticket && device.reserved_ + bytes <= device.capacity_; });
  ++device.served_;
  device.reserved_ += bytes;
  device.changed_.notify_all();
}

Device::Reservation::~Reservation() {
  const std::scoped_lock lock(device_.mutex_);
  device_.reserved_ -= bytes_;
  device_.changed_.notify_all();
}

}  // namespace pipeline
