#include "stages/bm3d/cpu_tile.h"
#include "stages/cpu/simd.h"

namespace pipeline {

template <>
void simd_kernel<kIsa>(const Bm3dTile& tile) {
  filter_tile<Vec>(tile, [](auto... arguments) PIPELINE_INLINE { transpose(arguments...); });
}

template <>
void simd_kernel<kIsa>(const Bm3dRows& rows) {
  average_rows<Vec>(rows);
}

}  // namespace pipeline
