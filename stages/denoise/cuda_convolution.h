#pragma once

#include "stages/core/operation.h"
#include "stages/denoise/layer.h"

namespace pipeline {

// One layer on a device; tensor_layout.h says how the three lie in memory.
struct CudaConvolution {
  const Layer* layer = nullptr;
  const void* input = nullptr;
  const void* weights = nullptr;
  void* output = nullptr;
  int width = 0;  // Of the smaller of the two images.
  int height = 0;
  bool is_backwards = false;  // Starting where the last layer ended finds its results in the cache.
};

void convolve_on_cuda(const CudaConvolution& convolution, CudaContext& context);

}  // namespace pipeline
