#include "runner/app/check/session.h"

#include <fmt/format.h>

#include <array>

#include "runner/batch/clip.h"

namespace pipeline {
namespace {

class ExaminingTask final : public ImageTask {
 public:
  ExaminingTask(const Session& session, const BatchContext& context, const WorkItem& item,
                const Examiner& examine)
      : ImageTask(context, item), session_(session), examine_(examine) {}

  // The pictures to compare with take as much again.
  std::size_t open(Job& job) override { return 2 * ImageTask::open(job); }
  void write(Job& job) override { cases_ = examine_(*this, job); }
  void finish(Job& job) override { session_.report(job, item().input.name, std::move(cases_)); }

 private:
  const Session& session_;
  const Examiner& examine_;
  std::vector<Case> cases_;
};

Case case_of(std::string name, const Comparison& comparison) {
  return {std::move(name), comparison.failure.empty() ? Verdict::passed : Verdict::failed, comparison.failure,
          comparison.figures};
}

bool is_worth_showing(const Comparison& comparison, bool always_show) {
  return !comparison.failure.empty() || (always_show && !comparison.identical);
}

}  // namespace

const char* name_of(Verdict verdict) {
  constexpr std::array kNames{"failed", "changed", "added", "removed", "passed"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

Case Session::compare(std::string name, const Picture& expected, const Picture& actual,
                      bool always_show) const {
  const Comparison comparison = compare_pictures(expected, actual, context.config.tolerances);
  Case result = case_of(std::move(name), comparison);
  if (is_worth_showing(comparison, always_show)) add_views(result, &expected, actual);
  return result;
}

Case Session::compare(std::string name, const Array& expected, const Array& actual, bool always_show) const {
  const ArrayComparison arrays = compare_arrays(expected, actual, context.config.tolerances, context.pool);
  Case result = case_of(std::move(name), arrays.comparison);
  if (is_worth_showing(arrays.comparison, always_show))
    add_views(result, arrays.expected ? &*arrays.expected : nullptr, arrays.actual);
  return result;
}

void Session::add_views(Case& result, const Array& actual) const {
  if (view_maker != nullptr && !result.views)
    add_views(result, compare_arrays(actual, actual, {}, context.pool).actual);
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

bool examine_results(const Session& session, const WorkList& work, const Examiner& examine) {
  std::vector<const WorkItem*> images;
  FrameStore frames;
  for (const WorkItem& item : work.items()) {
    if (!item.is_video) frames.expect(*images.emplace_back(&item));
  }
  BatchContext sharing = session.context;
  sharing.frames = &frames;
  const auto make_task = [&](std::size_t file) {
    return std::make_unique<ExaminingTask>(session, sharing, *images[file], examine);
  };
  run_tasks(images.size(), make_task, session.context.backend, session.options, session.stop);

  const ClipSink sink{
      .in_parallel = [&](ImageTask& task,
                         Job& job) { session.report(job, task.item().input.name, examine(task, job)); },
      .in_order = [](ImageTask&, Job&, Timing) {},
      .at_end = [] {},
      .on_length = [](std::size_t) {}};
  bool videos_are_whole = true;
  for (const WorkItem& item : work.items()) {
    if (!item.is_video || session.stop) continue;
    if (const auto failed = run_video({session.context, session.options, session.stop, sink}, work, item)) {
      videos_are_whole = false;
      if (failed->failure.kind != JobFailure::Kind::cancelled)
        session.report({.failure = failed->failure}, item.input.name, {});
    }
  }
  return videos_are_whole;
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
  std::string name = display_path(prefixes_[output] + destinations_[output].name_for(item.input));
  if (!item.targets[output].is_video) return name;
  // A video is compared frame by frame, before it is encoded.
  if (item.is_video) return fmt::format("{}/frame {:06}", name, item.input.frame.value_or(0));
  return name + "/" + item.input.name;
}

Picture read_picture(const std::string& path, const BatchContext& context) {
  Warnings ignored;
  return open_image(path, {.max_pixels = context.config.max_pixels})->read(context.pool, ignored);
}

Array read_array(const std::string& path, const ArrayReadOptions& options, const BatchContext& context) {
  if (const auto reader = open_array(path, options)) return reader->read(context.pool);
  Picture picture = read_picture(path, context);
  return {array_format_of(picture.format), std::move(picture.bytes)};
}

}  // namespace pipeline
