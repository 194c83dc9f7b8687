#pragma once

#include "stages/core/registry.h"

namespace pipeline {

// The bound on intensities and factors in a config; their products still fit a float.
inline constexpr double kLargestIntensity = 1e12;

void add_blur_stages(Registry& registry);
void add_nlm_stage(Registry& registry);
void add_noise_stages(Registry& registry);

}  // namespace pipeline
