#pragma once

// Kernels that read users' files are written in phases, so that the tests and the fuzzer can run the very
// same source on the host, under the sanitizers.
//
// A kernel is a struct with `kThreads`, a type `Shared` whose memory starts out undefined, and
//
//   template <typename Block> PIPELINE_PHASED void operator()(Block& block, Shared& shared) const;
//
// All threads run that body alike, so it may only read memory. They write in phases, between barriers:
//
//   block.index()                     Blocks run in any order.
//   block.each_thread(f)              Calls f(thread).
//   block.first_thread(f)             Calls f() once.
//   block.any_thread(f)               Whether any f(thread) gave true.
//   block.in_steps(count, f)          Calls f(thread, step), with one barrier after each step.
//   block.template per_thread<T>()    Zeroed registers that outlive a phase, indexed by the thread.
//
// The code that launches them is a template on a queue, DeviceQueue or the tests' TwinQueue:
//
//   queue.template allocate<T>(count), queue.template allocate_zeros<T>(count), queue.upload(span),
//   queue.upload_together(spans)      Each gives an owner with get().
//   queue.launch(kernel, blocks)      Without blocks it does nothing.
//   queue.fetch(pointer, count)       Waits, and gives a span that lasts until the next fetch.

#include <cstddef>
#include <cstdint>

#include "stages/core/host_device.h"

#ifdef __CUDACC__
#define PIPELINE_PHASED __device__ __forceinline__
#else
#define PIPELINE_PHASED inline
#endif

namespace pipeline {

struct NothingShared {};

// For 32 bits, or `unsigned long long`. Each atomic function returns the value before.
template <typename T>
PIPELINE_HD T atomic_add(T* at, T value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(at, value);
#else
  return (*at += value) - value;
#endif
}

PIPELINE_HD std::uint32_t atomic_or(std::uint32_t* at, std::uint32_t value) {
#ifdef __CUDA_ARCH__
  return atomicOr(at, value);
#else
  const std::uint32_t before = *at;
  *at |= value;
  return before;
#endif
}

PIPELINE_HD std::uint32_t atomic_min(std::uint32_t* at, std::uint32_t value) {
#ifdef __CUDA_ARCH__
  return atomicMin(at, value);
#else
  const std::uint32_t before = *at;
  if (value < before) *at = value;
  return before;
#endif
}

PIPELINE_HD std::uint32_t compare_and_swap(std::uint32_t* at, std::uint32_t expected, std::uint32_t value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(at, expected, value);
#else
  const std::uint32_t before = *at;
  if (before == expected) *at = value;
  return before;
#endif
}

// For memory that other blocks write while the kernel runs: these pass by the multiprocessor's own cache.
template <typename T>
PIPELINE_HD T load_fresh(const T* at) {
  return *static_cast<const volatile T*>(at);
}

template <typename T>
PIPELINE_HD void store_fresh(T* at, T value) {
  *static_cast<volatile T*>(at) = value;
}

// Other blocks see what this thread has done before it, before what it does after.
PIPELINE_HD void fence() {
#ifdef __CUDA_ARCH__
  __threadfence();
#endif
}

// Turns kThreads values in shared memory into the sums of those before each, and leaves the total after them.
template <int kThreads, typename Block, typename T>
PIPELINE_PHASED void exclusive_sums(Block& block, T (&values)[kThreads + 1]) {
  constexpr int kGroup = 16;
  static_assert(kThreads % kGroup == 0);
  auto before = block.template per_thread<T>();
  block.each_thread([&](int thread) {
    if (thread >= kThreads / kGroup) return;
    for (int i = 1; i < kGroup; ++i) values[thread * kGroup + i] += values[thread * kGroup + i - 1];
  });
  block.each_thread([&](int thread) {
    if (thread % kGroup != 0) before[thread] = values[thread - 1];
    for (int end = kGroup; end <= thread; end += kGroup) before[thread] += values[end - 1];
    if (thread != 0) return;
    values[kThreads] = T{};
    for (int end = kGroup; end <= kThreads; end += kGroup) values[kThreads] += values[end - 1];
  });
  block.each_thread([&](int thread) { values[thread] = before[thread]; });
}

}  // namespace pipeline
