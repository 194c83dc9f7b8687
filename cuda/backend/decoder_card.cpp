#include "cuda/backend/decoder_card.h"

#include <utility>

#include "cuda/codecs/yuv_planes.h"
#include "cuda/runtime/error.h"
#include "runner/chain/failure.h"

namespace pipeline {
namespace {

// FFmpeg decodes on the default stream.
constexpr CUstream_st* kDecodersStream = nullptr;

[[noreturn]] void throw_fault(const Device& device, const CudaError& error) {
  throw JobError(JobFailure::Kind::device_fault, device.name() + " failed: " + error.what());
}

class KeptPlanes final : public CardPlanes {
 public:
  KeptPlanes(const Device& device, DeviceBuffer memory, std::size_t bytes)
      : device_(device), memory_(std::move(memory)), bytes_(bytes) {}

  int card() const override { return device_.index(); }
  const std::byte* data() const override { return memory_.get(); }

  HostBuffer download(HostPool& pool) const override try {
    HostBuffer copy = pool.allocate(bytes_);
    const ContextScope scope(memory_.get_deleter().owner);
    check(cudaMemcpy(copy.data(), data(), bytes_, cudaMemcpyDeviceToHost));
    return copy;
  } catch (const CudaError& error) {
    throw_fault(device_, error);
  }

 private:
  const Device& device_;
  DeviceBuffer memory_;
  std::size_t bytes_;
};

}  // namespace

CUctx_st* DeviceDecoderCard::context() try {
  const ContextScope callers;
  device_.attach();
  return current_context();
} catch (const CudaError&) {
  return nullptr;  // Its streams tell why.
}

std::shared_ptr<const CardPlanes> DeviceDecoderCard::keep(const VideoSurface& surface, const Shape& shape,
                                                          const YuvLayout& layout) try {
  const ContextScope callers;
  device_.attach();
  const YuvPlanes planes(shape, layout);
  DeviceBuffer memory = allocate_on_device(planes.bytes(), device_.pool(), kDecodersStream);
  surface_to_yuv(surface, planes, memory.get(), kDecodersStream);
  check(cudaStreamSynchronize(kDecodersStream));
  return std::make_shared<KeptPlanes>(device_, std::move(memory), planes.bytes());
} catch (const CudaError& error) {
  if (error.code() == cudaErrorMemoryAllocation) return nullptr;
  throw_fault(device_, error);
}

}  // namespace pipeline
