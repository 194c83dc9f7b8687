#pragma once

// Owners of CUDA handles. Each belongs to the device that is current when it is made, and any thread may
// release it.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>

#include "cuda/runtime/context_scope.h"

namespace pipeline {

template <auto kDestroy>
struct Destroy {
  CUctx_st* owner = nullptr;

  void operator()(auto* handle) const {
    const ContextScope scope(owner);
    kDestroy(handle);
  }
};

using Stream = std::unique_ptr<CUstream_st, Destroy<cudaStreamDestroy>>;
using Event = std::unique_ptr<CUevent_st, Destroy<cudaEventDestroy>>;
using MemoryPool = std::unique_ptr<CUmemPoolHandle_st, Destroy<cudaMemPoolDestroy>>;
using PinnedBuffer = std::unique_ptr<std::byte, Destroy<cudaFreeHost>>;

class StreamMemory;

struct FreeInStream {
  cudaStream_t stream = nullptr;
  CUctx_st* owner = nullptr;
  StreamMemory* lender = nullptr;  // If any, it keeps the `bytes` for the stream's next work.
  std::size_t bytes = 0;

  void operator()(std::byte* data) const;
};

// Goes back to its pool once the work queued on its stream so far is done.
using DeviceBuffer = std::unique_ptr<std::byte, FreeInStream>;

Stream make_stream();
// A thread that waits for it sleeps.
Event make_event();
// Keeps what it is given back, for the next frame.
MemoryPool make_memory_pool(int device);
DeviceBuffer allocate_on_device(std::size_t bytes, cudaMemPool_t pool, cudaStream_t stream);
PinnedBuffer allocate_pinned(std::size_t bytes);

}  // namespace pipeline
