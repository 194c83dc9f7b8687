#include <fmt/format.h>

#include <span>

#include "runner/check/session.h"

namespace pipeline {
namespace {

// The pictures that `backend` makes of the item: by the config's own plan, or by another.
std::vector<Picture> results_of(Backend& backend, const Session& session, const WorkItem& item,
                                const Job& done, const Plan* other_plan = nullptr) {
  const BatchContext& context = session.context;
  ImageTask task({context.config, context.pool, backend, context.fuse}, item);
  Job job;
  if (item.is_video) {
    job.plan = done.plan;
    job.frames = done.frames;
  } else {
    task.open(job);
    task.read(job);
  }
  if (other_plan != nullptr) job.plan = *other_plan;
  if (job.plan.is_identity() && !item.is_video) {
    job.outputs.push_back(std::move(job.input));
  } else {
    run_now(backend, job);
  }
  if (job.failure) throw std::runtime_error(backend.description() + ": " + job.failure->message);
  return std::move(job.outputs);
}

// Runs ever longer parts of the chain on both. Each is stored as float, where a small error shows, and in
// the output's type, which may take another kernel.
std::string first_parting(const Session& session, Backend& reference, const WorkItem& item, const Job& job,
                          std::size_t output) {
  const Config& config = session.context.config;
  const ImageFormat& input = job.plan.images[Plan::kInput];
  for (std::size_t count = 1; count <= config.outputs[output].after_stages; ++count) {
    const auto stages = std::span(config.stages).first(count);
    for (const PixelType type : {PixelType::float32, job.outputs[output].format.type}) {
      const OutputRequest request{count, type, format_after(input, stages).alpha};
      const Plan plan = make_plan(input, stages, {&request, 1},
                                  {session.context.fuse, item.image_key(), job.plan.neighbours});
      const Comparison comparison =
          compare_pictures(results_of(reference, session, item, job, &plan).front(),
                           results_of(session.context.backend, session, item, job, &plan).front(), {});
      if (!comparison.failure.empty())
        return fmt::format("they part at stage {}, {}", count, stages.back().name);
    }
  }
  return "each stage agrees to within rounding, and they part in the output";
}

}  // namespace

void check_against(const Session& session, const WorkList& work, Backend& reference) {
  const OutputNames names(work);
  examine_results(session, work, [&](const WorkItem& item, const Job& job) {
    const std::vector<Picture> expected = results_of(reference, session, item, job);
    std::vector<Case> cases;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      Case& result = cases.emplace_back(session.compare(names.name(item, i), expected[i], job.outputs[i]));
      if (result.verdict == Verdict::failed) {
        result.reason = first_parting(session, reference, item, job, i) + ": " + result.reason;
      }
    }
    return cases;
  });
}

}  // namespace pipeline
