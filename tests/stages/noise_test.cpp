// `noise: auto` on noise that is not white.

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "runner/chain/cpu_backend.h"
#include "tests/stages/noise_cases.h"
#include "tests/support/catch.h"

namespace pipeline::testing {

TEST_CASE("camera noise is reduced, and alike by the fast path and the plain one", "[noise]") {
  const auto fast = make_cpu_backend(pool());
  const auto plain = make_cpu_backend(pool(), CpuCode::plain);
  for_each_noisy_scene(140, 75, [&](const NamedStage& stage, const NoisyScene& scene) {
    const Picture result = run(*fast, scene.noisy, {stage}, PixelType::float32);
    CHECK(root_mean_square_difference(result, scene.clean) <
          0.85 * root_mean_square_difference(scene.noisy, scene.clean));
    check_agreement(stage, result, run(*plain, scene.noisy, {stage}, PixelType::float32));
  });
}

TEST_CASE("a rounding of the input does not tip the measurement", "[noise]") {
  const auto cpu = make_cpu_backend(pool());
  const NamedStage nudge = registry().make("exposure", {{"stops", Numbers{1e-6}}});
  for_each_noisy_scene(140, 75, [&](const NamedStage& stage, const NoisyScene& scene) {
    check_agreement(stage, run(*cpu, scene.noisy, {stage}, PixelType::float32),
                    run(*cpu, scene.noisy, {nudge, stage}, PixelType::float32));
  });
}

TEST_CASE("the largest floats among camera noise give finite output", "[noise]") {
  const auto cpu = make_cpu_backend(pool());
  for_each_noisy_scene(140, 75, [&](const NamedStage& stage, const NoisyScene& scene) {
    if (scene.noisy.format.alpha != Alpha::none) return;
    auto* samples = reinterpret_cast<float*>(scene.noisy.bytes.data());
    samples[1000] = FLT_MAX;
    samples[7000] = -FLT_MAX;
    CHECK(std::ranges::all_of(intensities(run(*cpu, scene.noisy, {stage}, PixelType::float32)),
                              [](float value) { return std::isfinite(value); }));
  });
}

}  // namespace pipeline::testing
