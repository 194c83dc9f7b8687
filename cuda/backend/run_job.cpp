#include "cuda/backend/run_job.h"

#include "cuda/backend/bands.h"
#include "cuda/backend/transfer.h"
#include "cuda/runtime/error.h"
#include "runner/backend/failure.h"
#include "runner/codec/device_forms.h"

namespace pipeline {
namespace {

void run_whole(Lane& lane, Job& job) {
  std::vector<DeviceBuffer> images;
  images.push_back(upload_input(lane, job));
  {
    const ProfilerRange range(Phase::filter);
    lane.mark(Phase::filter);
    lane.run_passes(job.plan, images);
  }
  download_outputs(lane, job, images);
}

// False when the device ran out of memory, which other processes can cause whatever our budget says.
template <typename Work>
bool fits(Lane& lane, const Work& work) {
  try {
    work();
    return true;
  } catch (const CudaError& error) {
    lane.drain();
    if (error.code() != cudaErrorMemoryAllocation) throw;
    check(cudaMemPoolTrimTo(lane.device().pool(), 0));
    return false;
  } catch (...) {
    lane.drain();
    throw;
  }
}

}  // namespace

std::size_t device_bytes_for(const Plan& plan) {
  std::size_t bytes = plan.images[Plan::kInput].bytes() + intermediate_bytes(plan);
  for (const int image : plan.outputs) bytes += plan.images[image].bytes();
  return bytes + bytes / 4;  // Scratch and tables.
}

void run_job(Lane& lane, Job& job) {
  Device& device = lane.device();
  const std::size_t bytes = device_bytes_for(job.plan);
  const auto whole = [&] { run_whole(lane, job); };
  if (bytes <= device.capacity()) {
    const Device::Reservation beside_others(device, bytes);
    if (fits(lane, whole)) return;
  }
  const Device::Reservation alone(device, device.capacity());
  if (bytes <= device.capacity() && fits(lane, whole)) return;
  decode_on_host(job.input, lane.host_pool());
  for (std::size_t band_bytes = std::min(bytes, device.capacity()) * 3 / 4; band_bytes > 0; band_bytes /= 2) {
    if (fits(lane, [&] { run_in_bands(lane, job, band_bytes); })) return;
  }
  throw JobError(JobFailure::Kind::file, device.name() + " has no memory left");
}

}  // namespace pipeline
