#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>

namespace pipeline {

class CudaError : public std::runtime_error {
 public:
  explicit CudaError(cudaError_t code);
  cudaError_t code() const { return code_; }

 private:
  cudaError_t code_;
};

// Throws CudaError.
void check(cudaError_t result);

}  // namespace pipeline
