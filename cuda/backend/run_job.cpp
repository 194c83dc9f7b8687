#include "cuda/backend/run_job.h"

#include "cuda/backend/bands.h"
#include "cuda/backend/transfer.h"
#include "cuda/runtime/error.h"
#include "runner/backend/failure.h"
#include "runner/codec/device_forms.h"

namespace pipeline {
namespace {

void run_whole(Lane& lane, Job& job) {
  DeviceBuffer own = job.frames.empty() ? upload_input(lane, job) : DeviceBuffer();
  std::vector<std::byte*> inputs;
  if (own) inputs.push_back(own.get());
  for (const auto& frame : job.frames) inputs.push_back(share_on_device(lane, job, *frame));
  std::vector<DeviceBuffer> images;
  {
    const ProfilerRange range(Phase::filter);
    lane.mark(Phase::filter);
    images = lane.run_passes(job.plan, inputs);
  }
  if (job.plan.is_identity()) images[Plan::kInput] = std::move(own);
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
  std::size_t bytes = plan.images[Plan::kInput].bytes() * plan.input_count() + intermediate_bytes(plan);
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
  for (const auto& frame : job.frames) {
    // Pinned now, since a band may map it while another device's lane is uploading it.
    const std::scoped_lock lock(frame->mutex);
    decode_on_host(frame->picture, lane.host_pool());
    pin(frame->picture.bytes);
  }
  for (std::size_t band_bytes = std::min(bytes, device.capacity()) * 3 / 4; band_bytes > 0; band_bytes /= 2) {
    if (fits(lane, [&] { run_in_bands(lane, job, band_bytes); })) return;
  }
  throw JobError(JobFailure::Kind::file, device.name() + " has no memory left");
}

}  // namespace pipeline
