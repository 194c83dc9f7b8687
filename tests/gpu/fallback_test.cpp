// A card that does not exist stands for one that is full or that another process has to itself.

#include "cuda/backend/cuda_backend.h"
#include "runner/chain/cpu_backend.h"
#include "tests/stages/harness.h"
#include "tests/support/catch.h"

namespace pipeline::testing {
namespace {

const CudaDevice kAbsent{99, "absent", 9, 0, std::size_t{1} << 30};

// The notes of some jobs, whose results must be right.
std::string notes_of_jobs(Backend& backend) {
  const Chain chain{registry().make("gaussian", {{"sigma", Numbers{1}}})};
  const ImageFormat format{{40, 30, 3}};
  const Picture expected = run(*make_cpu_backend(pool()), random_picture(format, 1), chain, format.type);
  std::string notes;
  for (int i = 0; i < 20; ++i) {
    Job job;
    job.plan = plan_for(format, chain, format.type);
    job.input = random_picture(format, 1);
    run_now(backend, job);
    REQUIRE(!job.failure);
    CHECK(largest_difference(job.outputs.at(0), expected) < 1e-4);
    for (const std::string& note : job.plan.notes) notes += note + "\n";
  }
  return notes;
}

}  // namespace

TEST_CASE("the CPU goes on where no card starts, and one warning says so") {
  const std::string notes = notes_of_jobs(*make_cuda_backend(pool(), {{kAbsent}, 3, 0, true}));
  CHECK(notes.starts_with("cuda:99 could not be started"));
  CHECK(notes.ends_with("the CPU goes on\n"));
  CHECK(notes.find('\n') == notes.size() - 1);
}

TEST_CASE("a run that asks for CUDA fails where no card starts") {
  const auto backend = make_cuda_backend(pool(), {{kAbsent}, 3});
  Job job;
  job.input = random_picture({{4, 4, 3}}, 1);
  job.plan = plan_for(job.input.format, {registry().make("invert", {})}, PixelType::uint8);
  run_now(*backend, job);
  CHECK(job.failure.value_or(JobFailure()).message.ends_with("pass --device auto or --device cpu"));
}

TEST_CASE("the other cards go on where one does not start") {
  const CudaSurvey survey = survey_cuda();
  if (survey.devices.empty()) {
    WARN("skipped: " << survey.problem);
    return;
  }
  const std::string notes = notes_of_jobs(*make_cuda_backend(pool(), {{kAbsent, survey.devices[0]}, 2}));
  CHECK(notes.ends_with("the run goes on without it\n"));
}

}  // namespace pipeline::testing
