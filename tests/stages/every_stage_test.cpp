// What every stage of the registry must do on the CPU.

#include <algorithm>
#include <cfloat>

#include "runner/chain/cpu_backend.h"
#include "tests/stages/cases.h"
#include "tests/support/catch.h"

namespace pipeline::testing {

TEST_CASE("the fast path agrees with the plain arithmetic") {
  const auto fast = make_cpu_backend(pool());
  const auto plain = make_cpu_backend(pool(), CpuCode::plain);
  for_each_trial({{1, 1}, {17, 13}, {531, 3}, {45, 70}, {37, 6, 1, 13}}, 1,
                 [&](const NamedStage& stage, const Picture& input) {
                   const PixelType type = input.format.type;
                   check_agreement(stage, run(*fast, input, {stage}, type),
                                   run(*plain, input, {stage}, type));
                 });
}

TEST_CASE("the Gaussian's loop for each radius agrees with the plain arithmetic") {
  const auto fast = make_cpu_backend(pool());
  const auto plain = make_cpu_backend(pool(), CpuCode::plain);
  for (int radius = 1; radius <= 16; ++radius) {
    INFO("radius " << radius);
    const NamedStage stage = registry().make(
        "gaussian", {{"sigma", Numbers{6}}, {"radius", Numbers{1.0 * radius, 17.0 - radius}}});
    const Picture input = random_picture({{70 + radius, 11, 3 + radius % 2}, PixelType::uint8}, radius);
    for (const PixelType type : {PixelType::uint8, PixelType::float32})
      check_agreement(stage, run(*fast, input, {stage}, type), run(*plain, input, {stage}, type));
  }
}

TEST_CASE("a Gaussian keeps a flat picture whose samples are too large to add") {
  const Picture input = random_picture({{40, 20, 1}, PixelType::float32}, 1);
  std::fill_n(reinterpret_cast<float*>(input.bytes.data()), input.format.shape.samples(), -0.9F * FLT_MAX);
  const NamedStage stage = registry().make("gaussian", {{"sigma", Numbers{2}}});
  check_agreement(stage, run(*make_cpu_backend(pool()), input, {stage}, PixelType::float32), input);
}

TEST_CASE("fused passes agree with one pass a stage") {
  const auto cpu = make_cpu_backend(pool());
  for_each_trial({{75, 210}, {9, 7, 1, 5}}, 1, [&](const NamedStage& stage, const Picture& input) {
    const Chain chain = surrounded(stage);
    check_agreement(stage, run(*cpu, input, chain, PixelType::float32),
                    run(*cpu, input, chain, PixelType::float32, {.fuse = false}));
  });
}

TEST_CASE("finite input gives finite output") { check_stays_finite(*make_cpu_backend(pool())); }

TEST_CASE("every stage and parameter is described") {
  for (const StageType& type : registry().all()) {
    INFO(type.name);
    CHECK(type.summary.ends_with("."));
    const auto stage = type.create();
    Parameters parameters;
    stage->declare(parameters);
    for (const Parameter& parameter : parameters.all()) CHECK(parameter.help.ends_with("."));
  }
}

}  // namespace pipeline::testing
