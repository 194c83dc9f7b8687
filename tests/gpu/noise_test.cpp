// `noise: auto` on CUDA, on noise that is not white.

#include <algorithm>

#include "runner/chain/cpu_backend.h"
#include "runner/chain/pass.h"
#include "tests/gpu/gpu_or_skip.h"
#include "tests/stages/noise_cases.h"
#include "tests/support/catch.h"

namespace pipeline::testing {

TEST_CASE("CUDA agrees with the CPU on camera noise", "[sanitizer][noise]") {
  const auto gpu = gpu_or_skip();
  const auto cpu = make_cpu_backend(pool());
  for_each_noisy_scene(140, 75, [&](const NamedStage& stage, const NoisyScene& scene) {
    check_agreement(stage, run(*gpu, scene.noisy, {stage}, PixelType::float32),
                    run(*cpu, scene.noisy, {stage}, PixelType::float32));
  });
}

TEST_CASE("bands give the very pixels of an undivided run on camera noise", "[bands][noise]") {
  const auto whole = gpu_or_skip();
  for_each_noisy_scene(400, 1500, [&](const NamedStage& stage, const NoisyScene& scene) {
    const ImageFormat& format = scene.noisy.format;
    const Plan plan = plan_for(format, {stage}, PixelType::float32);
    std::size_t scratch = 0;
    for (const auto& pass : plan.passes)
      scratch = std::max(scratch, pass->operation->scratch_bytes({512, Operation::kBandRows}));
    const auto banded = gpu_or_skip(700 * format.row_bytes() + 2 * scratch);
    const bool is_same = intensities(run(*banded, scene.noisy, {stage}, PixelType::float32)) ==
                         intensities(run(*whole, scene.noisy, {stage}, PixelType::float32));
    CHECK(is_same);
  });
}

}  // namespace pipeline::testing
