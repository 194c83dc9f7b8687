// What every stage of the registry must do on the CPU.

#include "runner/cpu/cpu_backend.h"
#include "tests/stages/cases.h"
#include "tests/support/catch.h"

namespace pipeline::testing {

TEST_CASE("the fast path agrees with the plain arithmetic") {
  const auto fast = make_cpu_backend(pool());
  const auto plain = make_cpu_backend(pool(), CpuCode::plain);
  for_each_trial(
      {{1, 1}, {17, 13}, {531, 3}, {45, 70}}, 1, [&](const NamedStage& stage, const Picture& input) {
        const PixelType type = input.format.type;
        CHECK(largest_difference(run(*fast, input, {stage}, type), run(*plain, input, {stage}, type)) <=
              tolerance_for(type));
      });
}

TEST_CASE("fused passes agree with one pass a stage") {
  const auto cpu = make_cpu_backend(pool());
  for_each_trial({{75, 210}}, 1, [&](const NamedStage& stage, const Picture& input) {
    const Chain chain = surrounded(stage);
    CHECK(largest_difference(run(*cpu, input, chain, PixelType::float32),
                             run(*cpu, input, chain, PixelType::float32, {.fuse = false})) <= 1e-4);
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
