#include <fmt/format.h>

#include <span>

#include "runner/app/check/session.h"

namespace pipeline {
namespace {

// The work of a finished task once more, on any backend.
class Rerun {
 public:
  Rerun(Backend& backend, const ImageTask& done, const Job& done_job)
      : task_({done.context().config, done.context().pool, backend, done.context().fuse}, done.item()) {
    if (done.item().is_video) {
      task_.set_video_source(*done.video_source());
      task_.plan(job_, done_job.plan.images[Plan::kInput], nullptr, done_job.plan.neighbours);
      job_.frames = done_job.frames;
    } else {
      task_.open(job_);
      task_.read(job_);
    }
  }

  void run_whole() {
    for (filter(); task_.collect(job_); filter()) task_.read(job_);
  }

  // Of the first volume, where there are several.
  Picture result_of(const Plan& other_plan) {
    job_.plan = other_plan;
    filter();
    return std::move(job_.outputs.front());
  }

  const Picture& picture(std::size_t output) const { return job_.outputs[output]; }
  const Array* array(std::size_t output) const { return task_.array(output); }

 private:
  void filter() {
    Backend& backend = task_.context().backend;
    if (job_.plan.is_identity() && !task_.item().is_video) {
      job_.outputs.push_back(std::move(job_.input));
    } else {
      run_now(backend, job_);
    }
    if (job_.failure) throw std::runtime_error(backend.description() + ": " + job_.failure->message);
  }

  ImageTask task_;
  Job job_;
};

// Runs ever longer parts of the chain on both. Each is stored as float, where a small error shows, and in
// the output's type, which may take another kernel.
std::string first_parting(const Session& session, Backend& reference, const ImageTask& task, const Job& job,
                          std::size_t output) {
  const Config& config = session.context.config;
  const ImageFormat& input = job.plan.images[Plan::kInput];
  for (std::size_t count = 1; count <= config.outputs[output].after_stages; ++count) {
    const auto stages = std::span(config.stages).first(count);
    for (const PixelType type :
         {PixelType::float32, task.reads_array() ? PixelType::float32 : job.outputs[output].format.type}) {
      const OutputRequest request{count, type, format_after(input, stages).alpha};
      const Plan plan = make_plan(input, stages, {&request, 1},
                                  {session.context.fuse, task.item().image_key(), job.plan.neighbours});
      const Comparison comparison =
          compare_pictures(Rerun(reference, task, job).result_of(plan),
                           Rerun(session.context.backend, task, job).result_of(plan), {});
      if (!comparison.failure.empty())
        return fmt::format("they part at stage {}, {}", count, stages.back().name);
    }
  }
  return "each stage agrees to within rounding, and they part in the output";
}

}  // namespace

void check_against(const Session& session, const WorkList& work, Backend& reference) {
  const OutputNames names(work);
  examine_results(session, work, [&](const ImageTask& task, const Job& job) {
    Rerun expected(reference, task, job);
    expected.run_whole();
    std::vector<Case> cases;
    for (std::size_t i = 0; i < job.outputs.size(); ++i) {
      const std::string name = names.name(task.item(), i);
      const Array* array = task.array(i);
      Case& result =
          cases.emplace_back(array != nullptr ? session.compare(name, *expected.array(i), *array)
                                              : session.compare(name, expected.picture(i), job.outputs[i]));
      if (result.verdict == Verdict::failed) {
        result.reason = first_parting(session, reference, task, job, i) + ": " + result.reason;
      }
    }
    return cases;
  });
}

}  // namespace pipeline
