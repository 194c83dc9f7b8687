#pragma once

#include "stages/shared/column_filter.h"

namespace pipeline {

// Beyond the edge some borders give one row over and over, and loads from there are slow.
__device__ __forceinline__ bool repeats_one_row(Border border, int top, int rows, int height) {
  return (top + rows <= 0 || top >= height) && (border == Border::clamp || border >= Border::zero);
}

// For Reduction::weighted.
void convolve_columns_on_cuda(const Operands& operands, CudaContext& context, const ColumnKernel& kernel);

}  // namespace pipeline
