#include "stages/builtin.h"

#include "stages/families.h"

namespace pipeline {

Registry builtin_stages() {
  Registry registry;
  add_denoise_stage(registry);
  add_nlm_stage(registry);
  add_bm3d_stage(registry);
  add_nearest_patch_stages(registry);
  add_mppca_stage(registry);
  add_temporal_stages(registry);
  add_deinterlace_stage(registry);
  add_blur_stages(registry);
  add_convolve_stages(registry);
  add_rank_stages(registry);
  add_bilateral_stage(registry);
  add_resize_stage(registry);
  add_frame_stages(registry);
  add_turn_stages(registry);
  add_tone_stages(registry);
  add_color_space_stages(registry);
  add_colorspace_stage(registry);
  add_icc_stage(registry);
  add_alpha_stages(registry);
  add_named_image_stages(registry);
  add_arithmetic_stages(registry);
  add_overlay_stages(registry);
  add_noise_stages(registry);
  add_project_stage(registry);
  add_measure_stage(registry);
  return registry;
}

}  // namespace pipeline
