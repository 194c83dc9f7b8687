#pragma once

// The Catmull-Rom weight of a sample at distance x.

#include "stages/core/host_device.h"

namespace pipeline {

template <typename V>
PIPELINE_HD V cubic_within_one(V x) {
  return (1.5F * x - 2.5F) * x * x + 1.0F;
}

template <typename V>
PIPELINE_HD V cubic_beyond_one(V x) {
  return ((2.5F - 0.5F * x) * x - 4.0F) * x + 2.0F;
}

}  // namespace pipeline
