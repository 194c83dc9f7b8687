#include "cuda/runtime/owners.h"

#include <cstdint>

#include "cuda/runtime/error.h"

namespace pipeline {

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, {current_context()}};
}

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventBlockingSync));
  return {event, {current_context()}};
}

MemoryPool make_memory_pool(int device) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  cudaMemPool_t handle = nullptr;
  check(cudaMemPoolCreate(&handle, &properties));
  MemoryPool pool(handle, {current_context()});
  std::uint64_t keep = UINT64_MAX;
  check(cudaMemPoolSetAttribute(handle, cudaMemPoolAttrReleaseThreshold, &keep));
  return pool;
}

DeviceBuffer allocate_on_device(std::size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  void* data = nullptr;
  check(cudaMallocFromPoolAsync(&data, bytes, pool, stream));
  return {static_cast<std::byte*>(data), {stream, current_context()}};
}

PinnedBuffer allocate_pinned(std::size_t bytes) {
  void* data = nullptr;
  check(cudaMallocHost(&data, bytes));
  return {static_cast<std::byte*>(data), {current_context()}};
}

}  // namespace pipeline
