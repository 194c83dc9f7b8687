#include "stages/noise/curve.h"

#include "stages/cpu/simd.h"

namespace pipeline {

template <>
void simd_kernel<kIsa>(const CurveRun& run) {
  const NoiseCurve curve = run.curve;
  if (run.restores) {
    for (int x = 0; x < run.count; x += kLanes) store_lanes(run.to + x, curve.restored(load(run.from + x)));
  } else {
    for (int x = 0; x < run.count; x += kLanes) store_lanes(run.to + x, curve.stabilised(load(run.from + x)));
  }
}

}  // namespace pipeline
