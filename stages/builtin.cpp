#include "stages/builtin.h"

#include "stages/families.h"

namespace pipeline {

Registry builtin_stages() {
  Registry registry;
  add_denoise_stage(registry);
  add_nlm_stage(registry);
  add_bm3d_stage(registry);
  add_nearest_patch_stages(registry);
  add_temporal_stages(registry);
  add_blur_stages(registry);
  add_convolve_stages(registry);
  add_rank_stages(registry);
  add_bilateral_stage(registry);
  add_resize_stage(registry);
  add_frame_stages(registry);
  add_turn_stages(registry);
  add_tone_stages(registry);
  add_color_space_stages(registry);
  add_noise_stages(registry);
  return registry;
}

}  // namespace pipeline
