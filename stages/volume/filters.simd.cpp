#include "stages/cpu/simd.h"
#include "stages/volume/filter_kernel.h"

namespace pipeline {

template <>
void simd_kernel<kIsa>(const VolumeFilter& filter, const SlabPiece& piece) {
  run_piece<Vec, VoxelBlock<1, 1>>(filter, piece);
}

}  // namespace pipeline
