#include "stages/cpu/simd.h"
#include "stages/pca/groups_kernel.h"
#include "stages/pca/mppca_kernel.h"

namespace pipeline {

template <>
void simd_kernel<kIsa>(const pca::MppcaKernel& kernel, const pca::RowOfPatches& row) {
  pca::run_row<Vec>(kernel, row);
}

template <>
void simd_kernel<kIsa>(const pca::GroupsKernel& kernel, const pca::RowOfPatches& row) {
  pca::run_row<Vec>(kernel, row);
}

}  // namespace pipeline
