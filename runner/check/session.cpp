#include "runner/check/session.h"

#include <array>

namespace pipeline {
namespace {

class ExaminingTask final : public ImageTask {
 public:
  ExaminingTask(const Session& session, const WorkItem& item, const Examiner& examine)
      : ImageTask(session.context, item), session_(session), examine_(examine) {}

  // The pictures to compare with take as much again.
  std::size_t open(Job& job) override { return 2 * ImageTask::open(job); }
  void write(Job& job) override { cases_ = examine_(item(), job); }
  void finish(Job& job) override { session_.report(job, item().input.name, std::move(cases_)); }

 private:
  const Session& session_;
  const Examiner& examine_;
  std::vector<Case> cases_;
};

}  // namespace

const char* name_of(Verdict verdict) {
  constexpr std::array kNames{"failed", "changed", "added", "removed", "passed"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

Case Session::compare(std::string name, const Picture& expected, const Picture& actual) const {
  Comparison comparison = compare_pictures(expected, actual, context.config.tolerances);
  const bool holds = comparison.failure.empty();
  Case result{std::move(name), holds ? Verdict::passed : Verdict::failed, std::move(comparison.failure),
              comparison.figures};
  if (!holds) add_views(result, &expected, actual);
  return result;
}

void Session::add_views(Case& result, const Picture* expected, const Picture& actual) const {
  if (view_maker != nullptr && !result.views) {
    result.views = view_maker->make(expected, actual, result.figures, context.pool);
  }
}

void Session::report(const Job& job, const std::string& name, std::vector<Case> cases) const {
  if (job.failure) cases = {{name, Verdict::failed, job.failure->message}};
  if (options.fail_fast && std::ranges::find(cases, Verdict::failed, &Case::verdict) != cases.end())
    stop = true;
  on_cases(std::move(cases));
}

void examine_results(const Session& session, const WorkList& work, const Examiner& examine) {
  const auto make_task = [&](std::size_t file) {
    return std::make_unique<ExaminingTask>(session, work.items()[file], examine);
  };
  run_tasks(work.items().size(), make_task, session.context.backend, session.options, session.stop);
}

OutputNames::OutputNames(const WorkList& work) : destinations_(work.destinations()) {
  std::optional<std::string> shared;
  for (const Destination& destination : destinations_) {
    prefixes_.push_back(destination.is_unset() ? "" : join_path(real_path(destination.folder()), "."));
    if (destination.is_unset()) continue;
    prefixes_.back().pop_back();  // Each ends with its slash.
    if (!shared) shared = prefixes_.back();
    shared->erase(std::ranges::mismatch(*shared, prefixes_.back()).in1, shared->end());
  }
  const std::size_t length = shared.value_or("").rfind('/') + 1;
  for (std::string& prefix : prefixes_) prefix.erase(0, length);
}

std::string OutputNames::name(const WorkItem& item, std::size_t output) const {
  return display_path(prefixes_[output] + destinations_[output].name_for(item.input));
}

Picture read_picture(const std::string& path, const BatchContext& context) {
  Warnings ignored;
  return open_image(path, {.max_pixels = context.config.max_pixels})->read(context.pool, ignored);
}

}  // namespace pipeline
