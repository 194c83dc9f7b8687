#pragma once

#include "stages/core/registry.h"

namespace pipeline {

// The bound on intensities and factors in a config; their products still fit a float.
inline constexpr double kLargestIntensity = 1e12;
// The bound on positions and sizes in a config; sums of a few still fit an int.
inline constexpr int kLargestSide = 1 << 24;

inline void require_odd(const std::string& parameter, int side) {
  if (side % 2 == 0) throw ParameterError(parameter, "the side must be odd, so that it has a centre");
}

void add_denoise_stage(Registry& registry);
void add_nlm_stage(Registry& registry);
void add_nearest_patch_stages(Registry& registry);
void add_mppca_stage(Registry& registry);
void add_bm3d_stage(Registry& registry);
void add_temporal_stages(Registry& registry);
void add_deinterlace_stage(Registry& registry);
void add_blur_stages(Registry& registry);
void add_convolve_stages(Registry& registry);
void add_rank_stages(Registry& registry);
void add_bilateral_stage(Registry& registry);
void add_resize_stage(Registry& registry);
void add_frame_stages(Registry& registry);
void add_turn_stages(Registry& registry);
void add_tone_stages(Registry& registry);
void add_color_space_stages(Registry& registry);
void add_colorspace_stage(Registry& registry);
void add_icc_stage(Registry& registry);
void add_alpha_stages(Registry& registry);
void add_named_image_stages(Registry& registry);
void add_arithmetic_stages(Registry& registry);
void add_overlay_stages(Registry& registry);
void add_noise_stages(Registry& registry);
void add_project_stage(Registry& registry);
void add_measure_stage(Registry& registry);

}  // namespace pipeline
