#include "cuda/backend/run_job.h"

#include "cuda/backend/bands.h"
#include "cuda/backend/transfer.h"
#include "cuda/runtime/error.h"
#include "runner/chain/failure.h"
#include "runner/formats/device_forms.h"

namespace pipeline {
namespace {

void run_whole(StreamContext& context, Job& job, DeviceBuffer own) {
  if (!own && job.uses_input()) own = upload_input(context, job);
  std::vector<std::byte*> inputs;
  if (own) inputs.push_back(own.get());
  for (const auto& frame : job.frames) inputs.push_back(share_on_device(context, job, *frame));
  std::vector<DeviceBuffer> images;
  {
    const ProfilerRange range(Phase::filter);
    context.mark(Phase::filter);
    images = context.run_passes(job.plan, inputs);
  }
  if (job.plan.is_identity()) images[Plan::kInput] = std::move(own);
  download_outputs(context, job, images);
}

// False when the device ran out of memory, which other processes can cause whatever our budget says.
template <typename Work>
bool fits(StreamContext& context, const Work& work) {
  try {
    work();
    return true;
  } catch (const CudaError& error) {
    context.drain();
    if (error.code() != cudaErrorMemoryAllocation) throw;
    check(cudaMemPoolTrimTo(context.device().pool(), 0));
    return false;
  } catch (...) {
    context.drain();
    throw;
  }
}

}  // namespace

std::size_t device_bytes_for(const Plan& plan) {
  const std::size_t bytes = plan.input_bytes() + intermediate_bytes(plan) + plan.output_bytes();
  return bytes + bytes / 4;  // Scratch and tables.
}

void run_job(StreamContext& context, Job& job, DeviceBuffer decoded_input) {
  Device& device = context.device();
  // Codecs that take more than the device has are left to the host.
  if (device_bytes_for(job.plan) + codec_bytes(job) > device.capacity()) leave_to_host_codecs(context, job);
  const std::size_t bytes = device_bytes_for(job.plan) + codec_bytes(job);
  const auto whole = [&] { run_whole(context, job, std::move(decoded_input)); };
  if (bytes <= device.capacity()) {
    const Device::Reservation beside_others(device, bytes);
    if (fits(context, whole)) return;
  }
  const Device::Reservation alone(device, device.capacity());
  if (bytes <= device.capacity() && fits(context, whole)) return;
  decoded_input.reset();
  decode_input_on_host(job, context.host_pool());
  for (const auto& frame : job.frames) {
    // Pinned now, since a band may map it while another device's stream is uploading it.
    const std::scoped_lock lock(frame->mutex);
    bring_to_host(context, job, frame->picture);
    decode_on_host(frame->picture, context.host_pool());
    pin(frame->picture.bytes);
  }
  for (std::size_t band_bytes = std::min(bytes, device.capacity()) * 3 / 4; band_bytes > 0; band_bytes /= 2) {
    if (fits(context, [&] { run_in_bands(context, job, band_bytes); })) return;
  }
  throw JobError(JobFailure::Kind::file, device.name() + " has no memory left");
}

}  // namespace pipeline
