#pragma once

// CUDA calls act in the calling thread's context. A thread without one gets that of device 0, which is
// created for it even where the run has left that card out. Going back with cudaSetDevice() does the same, so
// these use the driver's own calls.

struct CUctx_st;

namespace pipeline {

// Null for a thread that has none.
CUctx_st* current_context();

// Makes a context current, and gives the thread its own back at the end.
class ContextScope {
 public:
  explicit ContextScope(CUctx_st* context = current_context());
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  CUctx_st* before_ = current_context();
};

}  // namespace pipeline
