#include "stages/cpu/simd.h"
#include "stages/patches/nearest_kernel.h"
#include "stages/patches/weighted_kernel.h"

namespace pipeline {

template <>
void simd_kernel<kIsa>(const WeightedPatches& kernel, const SlabPiece& piece) {
  if (kernel.is_small_cube(*piece.slab)) return run_piece<Vec, VoxelBlock<4, 4, 3>>(kernel, piece);
  if (kernel.is_flat) return run_piece<Vec, VoxelBlock<4, 1>>(kernel, piece);
  run_piece<Vec, VoxelBlock<4, 2>>(kernel, piece);
}

template <>
void simd_kernel<kIsa>(const NearestPatches& kernel, const SlabPiece& piece) {
  if (kernel.is_small_cube(*piece.slab)) return run_piece<Vec, VoxelBlock<4, 2, 3>>(kernel, piece);
  run_piece<Vec, VoxelBlock<4, 1>>(kernel, piece);
}

}  // namespace pipeline
