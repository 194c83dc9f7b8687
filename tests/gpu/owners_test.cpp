// This file stands in for CUDA's runtime and driver, so that two cards can be tried on a machine with none.

#include "cuda/runtime/owners.h"

#include <cuda.h>

#include <algorithm>
#include <string_view>
#include <thread>
#include <vector>

#include "cuda/runtime/stream_memory.h"
#include "tests/support/catch.h"

struct CUctx_st {};

namespace {

thread_local CUcontext current = nullptr;
std::vector<CUcontext> released_in;
std::vector<std::size_t> allocated;

template <typename Object>
cudaError_t make(Object** handle) {
  static std::byte any{};
  *handle = reinterpret_cast<Object*>(&any);
  return cudaSuccess;
}

cudaError_t release() {
  released_in.push_back(current);
  return cudaSuccess;
}

CUresult get_current(CUcontext* context) {
  *context = current;
  return CUDA_SUCCESS;
}

CUresult set_current(CUcontext context) {
  current = context;
  return CUDA_SUCCESS;
}

cudaError_t find(std::string_view name, void** address) {
  if (name == "cuCtxGetCurrent") *address = reinterpret_cast<void*>(get_current);
  if (name == "cuCtxSetCurrent") *address = reinterpret_cast<void*>(set_current);
  return cudaSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-named-parameter, readability-inconsistent-declaration-parameter-name)
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) { return make(stream); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return make(event); }
cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps*) { return make(pool); }
cudaError_t cudaMallocFromPoolAsync(void** data, std::size_t bytes, cudaMemPool_t, cudaStream_t) {
  allocated.push_back(bytes);
  return make(data);
}
cudaError_t cudaMallocHost(void** data, std::size_t) { return make(data); }
cudaError_t cudaStreamDestroy(cudaStream_t) { return release(); }
cudaError_t cudaEventDestroy(cudaEvent_t) { return release(); }
cudaError_t cudaMemPoolDestroy(cudaMemPool_t) { return release(); }
cudaError_t cudaFreeAsync(void*, cudaStream_t) { return release(); }
cudaError_t cudaFreeHost(void*) { return release(); }
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }
cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t) { return ""; }
const char* cudaGetErrorName(cudaError_t) { return ""; }
#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** address, unsigned, unsigned long long,
                                             cudaDriverEntryPointQueryResult*) {
  return find(name, address);
}
#else
cudaError_t cudaGetDriverEntryPoint(const char* name, void** address, unsigned long long,
                                    cudaDriverEntryPointQueryResult*) {
  return find(name, address);
}
#endif
// NOLINTEND(readability-named-parameter, readability-inconsistent-declaration-parameter-name)

namespace pipeline::testing {

TEST_CASE("what a card owns is released in its context, and the thread keeps its own") {
  CUctx_st owner;
  CUctx_st other;
  for (CUctx_st* const threads_own : std::initializer_list<CUctx_st*>{nullptr, &other, &owner}) {
    current = &owner;
    released_in.clear();
    auto handles = std::tuple(make_stream(), make_event(), make_memory_pool(1),
                              allocate_on_device(1, nullptr, nullptr), allocate_pinned(1));
    CUcontext left_with = nullptr;
    std::jthread([&] {
      current = threads_own;
      handles = {};
      left_with = current;
    }).join();
    CHECK(released_in == std::vector(5, &owner));
    CHECK(left_with == threads_own);
  }
}

TEST_CASE("a stream reuses its memory, and keeps no more of it idle than it may") {
  CUctx_st owner;
  current = &owner;
  allocated.clear();
  released_in.clear();
  StreamMemory memory(nullptr, nullptr, 1000);
  for (int frame = 0; frame < 3; ++frame) {
    const auto buffers =
        std::tuple(memory.allocate(300), memory.allocate(300), memory.allocate_at_least(65 + frame));
  }
  CHECK(allocated.size() == 3);
  CHECK(std::ranges::count(allocated, 96) == 1);
  CHECK(released_in.empty());

  memory.allocate_at_least(501);
  CHECK(allocated.back() == 501);
  CHECK(released_in.size() == 1);
  memory.allocate(500);
  CHECK(released_in.size() >= 2);
  std::jthread([&] { memory.release_idle(); }).join();
  CHECK(released_in == std::vector(5, &owner));
}

TEST_CASE("a scope takes back a context that was selected within it") {
  CUctx_st selected;
  current = nullptr;
  {
    const ContextScope scope;
    current = &selected;
  }
  CHECK(current == nullptr);
}

}  // namespace pipeline::testing
