#include "stages/builtin.h"

#include "stages/families.h"

namespace pipeline {

Registry builtin_stages() {
  Registry registry;
  add_nlm_stage(registry);
  add_blur_stages(registry);
  add_noise_stages(registry);
  return registry;
}

}  // namespace pipeline
