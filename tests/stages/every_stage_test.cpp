// What every stage of the registry must do on the CPU.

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
