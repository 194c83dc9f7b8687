#include "cuda/runtime/error.h"

#include <string>

namespace pipeline {

CudaError::CudaError(cudaError_t code)
    : std::runtime_error(std::string(cudaGetErrorString(code)) + " (" + cudaGetErrorName(code) + ")"),
      code_(code) {}

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report this error as its own.
  throw CudaError(result);
}

}  // namespace pipeline
