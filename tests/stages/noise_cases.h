#pragma once

#include "tests/stages/cases.h"

namespace pipeline::testing {

struct NoisyScene {
  Picture noisy;
  Picture clean;
};

// Calls check(stage, scene) for `nlm` and `bm3d` with `noise: auto`, on noise that is correlated, grows with
// brightness, or both. Channel layouts take turns.
void for_each_noisy_scene(int width, int height,
                          const std::function<void(const NamedStage&, const NoisyScene&)>& check);

}  // namespace pipeline::testing
