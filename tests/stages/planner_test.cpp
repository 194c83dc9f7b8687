#include "runner/chain/cpu_backend.h"
#include "tests/stages/harness.h"
#include "tests/support/catch.h"

namespace pipeline::testing {
namespace {

using Lines = std::vector<std::string>;

constexpr ImageFormat kRgb{{64, 48, 3}, PixelType::uint8};

NamedStage example(const std::string& name) { return registry().make(name, registry().find(name)->example); }

Lines passes(const ImageFormat& input, const Chain& chain, const PlanOptions& options = {}) {
  return describe_passes(plan_for(input, chain, input.type, options));
}

}  // namespace

TEST_CASE("per-pixel stages join the passes of their neighbours") {
  const Chain chain{example("exposure"), example("gaussian"), example("gamma"), example("median"),
                    example("grayscale")};
  CHECK(passes(kRgb, chain) == Lines{"load uint8 > exposure > gaussian > gamma > store float",
                                     "load float > median > grayscale > store uint8"});
  CHECK(passes(kRgb, chain, {.fuse = false}).size() == chain.size());
}

TEST_CASE("straight alpha is weighed inside the pass") {
  CHECK(passes({{64, 48, 4}, PixelType::uint8, Alpha::straight}, {example("gaussian")}) ==
        Lines{"load uint8 > premultiply > gaussian > unpremultiply > store uint8"});
}

TEST_CASE("no stages and no conversion need no pass") {
  CHECK(plan_for(kRgb, {}, PixelType::uint8).is_identity());
  CHECK(describe_passes(plan_for(kRgb, {}, PixelType::uint16)) == Lines{"load uint8 > store uint16"});
}

TEST_CASE("a kernel that is a row times a column runs as those two") {
  const auto convolve = [](double corner) {
    Matrix kernel(41, Numbers(41, 1));
    kernel[0][0] = corner;
    return Chain{registry().make("convolve", {{"kernel", kernel}})};
  };
  CHECK(passes(kRgb, convolve(1)).size() == 2);
  CHECK(passes(kRgb, convolve(1.001)).size() == 1);
}

TEST_CASE("a chain longer than a pass holds is split") {
  const auto cpu = make_cpu_backend(pool());
  Chain chain;
  for (int i = 0; i < 10; ++i) chain.insert(chain.end(), {example("invert"), registry().make("clamp", {})});
  const Picture input = random_picture(kRgb, 1);
  CHECK(passes(kRgb, chain).size() == 2);
  CHECK(largest_difference(run(*cpu, input, chain, PixelType::uint8), input) == 0);
}

TEST_CASE("an output in mid-chain does not round what follows") {
  const auto cpu = make_cpu_backend(pool());
  const Chain chain{example("gaussian"), registry().make("exposure", {{"stops", Numbers{-8}}}),
                    registry().make("exposure", {{"stops", Numbers{8}}})};
  const std::vector<OutputRequest> requests{
      {0, PixelType::uint8}, {2, PixelType::uint8}, {3, PixelType::uint8}};
  Job job;
  job.plan = make_plan(description_of(kRgb), chain, requests);
  job.input = random_picture(kRgb, 2);
  run_now(*cpu, job);
  REQUIRE(job.outputs.size() == 3);
  const Picture input = random_picture(kRgb, 2);
  CHECK(largest_difference(job.outputs[0], input) == 0);
  CHECK(largest_difference(job.outputs[2], run(*cpu, input, {chain[0]}, PixelType::uint8)) == 0);
}

TEST_CASE("memory between passes is freed when its last reader is done") {
  const Chain chain(5, example("gaussian"));
  CHECK(intermediate_bytes(plan_for(kRgb, chain, PixelType::uint8)) ==
        2 * sizeof(float) * kRgb.shape.samples());
}

}  // namespace pipeline::testing
