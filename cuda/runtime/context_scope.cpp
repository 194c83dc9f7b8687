#include "cuda/runtime/context_scope.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

namespace pipeline {
namespace {

// Null without a driver. Linking to the driver would keep the program from starting on such a machine.
template <typename Function>
Function* driver_function(const char* name) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault);
#else
  cudaGetDriverEntryPoint(name, &address, cudaEnableDefault);
#endif
  return reinterpret_cast<Function*>(address);
}

void make_current(CUcontext context) {
  static auto* const set = driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  if (context != current_context()) set(context);
}

}  // namespace

CUctx_st* current_context() {
  static auto* const get = driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  CUcontext context = nullptr;
  if (get != nullptr) get(&context);
  return context;
}

ContextScope::ContextScope(CUctx_st* context) { make_current(context); }

ContextScope::~ContextScope() { make_current(before_); }

}  // namespace pipeline
