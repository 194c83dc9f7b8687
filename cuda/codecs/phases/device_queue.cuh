#pragma once

#include <span>

#include "cuda/codecs/codec_stream.h"
#include "cuda/codecs/phases/phases.h"
#include "cuda/runtime/error.h"

namespace pipeline {

// A phase also begins with a barrier, since a slower thread may still be reading what it will overwrite.
struct DeviceBlock {
  template <typename T>
  struct Registers {
    T value{};
    __device__ __forceinline__ T& operator[](int /*thread*/) { return value; }
  };

  __device__ std::uint32_t index() const { return blockIdx.x; }

  template <typename T>
  __device__ __forceinline__ Registers<T> per_thread() const {
    return {};
  }

  template <typename Phase>
  __device__ __forceinline__ void each_thread(const Phase& phase) const {
    __syncthreads();
    phase(static_cast<int>(threadIdx.x));
    __syncthreads();
  }

  template <typename Phase>
  __device__ __forceinline__ void first_thread(const Phase& phase) const {
    __syncthreads();
    if (threadIdx.x == 0) phase();
    __syncthreads();
  }

  template <typename Phase>
  __device__ __forceinline__ bool any_thread(const Phase& phase) const {
    __syncthreads();
    return __syncthreads_or(phase(static_cast<int>(threadIdx.x))) != 0;
  }

  template <typename Phase>
  __device__ __forceinline__ void in_steps(int count, const Phase& phase) const {
    __syncthreads();
    for (int step = 0; step < count; ++step) {
      phase(static_cast<int>(threadIdx.x), step);
      __syncthreads();
    }
  }
};

template <typename Kernel>
__global__ void __launch_bounds__(Kernel::kThreads) phased_kernel(const __grid_constant__ Kernel kernel) {
  // As bytes, since shared memory takes no type with initial values.
  __shared__ __align__(16) std::byte shared[sizeof(typename Kernel::Shared)];
  DeviceBlock block;
  kernel(block, *reinterpret_cast<typename Kernel::Shared*>(shared));
}

class DeviceQueue {
 public:
  template <typename T>
  struct Buffer {
    DeviceBuffer memory;
    T* get() const { return reinterpret_cast<T*>(memory.get()); }
  };

  explicit DeviceQueue(CodecStream& stream) : stream_(stream) {}

  template <typename T>
  Buffer<T> allocate(std::size_t count) const {
    return {stream_.allocate(sizeof(T) * count)};
  }

  template <typename T>
  Buffer<T> allocate_zeros(std::size_t count) const {
    return {stream_.allocate_zeros(sizeof(T) * count)};
  }

  // Pinned values must last until the next fetch. Others are copied before it returns.
  template <typename T>
  Buffer<T> upload(std::span<const T> values) const {
    Buffer<T> copy = allocate<T>(values.size());
    stream_.send(std::as_bytes(values), copy.memory.get());
    return copy;
  }

  Buffer<std::byte> upload_together(std::span<const std::span<const std::byte>> parts) const {
    std::size_t bytes = 0;
    for (const std::span<const std::byte> part : parts) bytes += part.size();
    Buffer<std::byte> copy = allocate<std::byte>(bytes);
    stream_.send_together(parts, copy.get());
    return copy;
  }

  template <typename Kernel>
  void launch(const Kernel& kernel, std::size_t blocks) const {
    if (blocks == 0) return;
    phased_kernel<<<static_cast<unsigned>(blocks), Kernel::kThreads, 0, stream_.get()>>>(kernel);
    check(cudaGetLastError());
  }

  template <typename T>
  std::span<const T> fetch(const T* values, std::size_t count) {
    return {reinterpret_cast<const T*>(stream_.fetch(values, sizeof(T) * count)), count};
  }

 private:
  CodecStream& stream_;
};

}  // namespace pipeline
