#pragma once

#include <cstdint>

#include "stages/core/host_device.h"

namespace pipeline {

enum class Border : std::uint8_t { clamp, reflect, mirror, wrap, zero, shrink, valid };

PIPELINE_HD int modulo(int value, int period) {
  const int rest = value % period;
  return rest < 0 ? rest + period : rest;
}

// The pixel that stands for coordinate `at` on an axis of `extent` pixels, however far outside; -1 for none.
PIPELINE_HD int resolve(Border border, int at, int extent) {
  if (at >= 0 && at < extent) return at;
  if (border == Border::clamp) return at < 0 ? 0 : extent - 1;
  if (border >= Border::zero) return -1;
  const int period = border == Border::wrap ? extent : 2 * extent - (border == Border::mirror ? 2 : 0);
  if (period == 0) return 0;
  const int phase = modulo(at, period);
  return phase < extent ? phase : period - phase - (border == Border::reflect ? 1 : 0);
}

}  // namespace pipeline
