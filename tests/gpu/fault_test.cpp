// A program of its own, since a fault spoils the process's CUDA context for good.

#include "runner/chain/pass.h"
#include "tests/gpu/gpu_or_skip.h"
#include "tests/support/catch.h"

namespace pipeline::testing {

TEST_CASE("a kernel fault ends this job and the next as faults of the device") {
  const auto gpu = gpu_or_skip();
  const ImageFormat format{{64, 64, 3}, PixelType::uint8};
  const Plan sound = plan_for(format, {registry().make("invert", {})}, PixelType::uint8);
  Plan faulty = sound;
  auto pass = std::make_shared<Pass>(*sound.passes[0]);
  pass->epilogue = {1, {{.opcode = Opcode::table_3d, .colours = 3, .table = nullptr, .table_side = 2}}};
  faulty.passes = {pass};

  for (const Plan& plan : {faulty, sound}) {
    Job job;
    job.plan = plan;
    job.input = random_picture(format, 1);
    run_now(*gpu, job);
    const JobFailure failure = job.failure.value_or(JobFailure{});
    CHECK(failure.kind == JobFailure::Kind::device_fault);
    CHECK(failure.message.find("illegal") != std::string::npos);
    CHECK(job.outputs.empty());
  }
}

}  // namespace pipeline::testing
