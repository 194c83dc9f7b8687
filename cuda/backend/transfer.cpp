#include "cuda/backend/transfer.h"

#include "cuda/runtime/error.h"

namespace pipeline {
namespace {

// Below this, a staged copy costs less than pinning.
void pin_if_large(HostBuffer& buffer) {
  if (buffer.size() >= (std::size_t{256} << 10)) pin(buffer);
}

}  // namespace

bool pin(HostBuffer& buffer) {
  const auto lock = [](void* data, std::size_t bytes) {
    if (cudaHostRegister(data, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped) == cudaSuccess)
      return true;
    cudaGetLastError();
    return false;
  };
  return buffer.pin(lock, [](void* data) { cudaHostUnregister(data); });
}

DeviceBuffer upload_input(Lane& lane, Job& job) {
  const ProfilerRange range(Phase::upload);
  const std::size_t bytes = job.input.format.bytes();
  pin_if_large(job.input.bytes);
  DeviceBuffer pixels = lane.allocate(bytes);
  lane.mark(Phase::upload);
  check(cudaMemcpyAsync(pixels.get(), job.input.bytes.data(), bytes, cudaMemcpyHostToDevice, lane.stream()));
  return pixels;
}

void download_outputs(Lane& lane, Job& job, const std::vector<DeviceBuffer>& images) {
  const ProfilerRange range(Phase::download);
  lane.mark(Phase::download);
  job.outputs.clear();
  for (const int image : job.plan.outputs) {
    Picture& output = job.outputs.emplace_back();
    output.format = job.plan.images[image];
    output.bytes = lane.host_pool().allocate(output.format.bytes());
    pin_if_large(output.bytes);
    check(cudaMemcpyAsync(output.bytes.data(), images[image].get(), output.format.bytes(),
                          cudaMemcpyDeviceToHost, lane.stream()));
  }
  lane.wait(job.spans);
}

}  // namespace pipeline
