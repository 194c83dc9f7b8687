#include "runner/app/check/session.h"

#include <fmt/format.h>

#include <array>
#include <iterator>
#include <mutex>

namespace pipeline {
namespace {

class ExaminingSink final : public ResultSink {
 public:
  ExaminingSink(const Session& session, const WorkList& work, const ItemGroup& items, std::size_t backends,
                const Examiner& examine, std::atomic<bool>& videos_are_whole)
      : ResultSink(session.context, work, items, backends),
        session_(session),
        examine_(examine),
        videos_are_whole_(videos_are_whole) {}

  void finish(const std::optional<SequenceFailure>& failure) override {
    if (failure && items_.front()->is_video) videos_are_whole_ = false;
    session_.report(items_.front()->input.name, std::move(cases_), failure);
  }

 private:
  // The pictures to compare with take as much again.
  MemoryNeed memory(const Results& results, const FrameBytes& bytes) const override {
    const MemoryNeed need = results.memory(bytes);
    return {2 * need.frame, 2 * need.sequence};
  }

  void take(std::span<Results> results, Warnings& /*warnings*/) override {
    std::vector<Case> cases = examine_(results);
    session_.stop_if_failed(cases);
    const std::scoped_lock lock(mutex_);
    std::ranges::move(cases, std::back_inserter(cases_));
  }

  const Session& session_;
  const Examiner& examine_;
  std::atomic<bool>& videos_are_whole_;
  std::mutex mutex_;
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

void Session::report(const std::string& name, std::vector<Case> cases,
                     const std::optional<SequenceFailure>& failure) const {
  if (failure && failure->failure.kind != JobFailure::Kind::cancelled)
    cases.push_back({name, Verdict::failed, failure->failure.message});
  stop_if_failed(cases);
  on_cases(std::move(cases));
}

void Session::stop_if_failed(const std::vector<Case>& cases) const {
  if (options.fail_fast && std::ranges::count(cases, Verdict::failed, &Case::verdict) > 0) stop = true;
}

bool examine_results(const Session& session, const WorkList& work, const Examiner& examine,
                     Backend* reference) {
  const Chain chain = chain_for(session.context);
  Engine engine{chain, {&session.context.backend}, session.context.pool, session.options};
  if (reference != nullptr) engine.backends.push_back(reference);
  // Pictures that make a video are examined before it is encoded, so each stands alone.
  std::vector<ItemGroup> groups;
  for (const WorkItem& item : work.items()) groups.push_back({&item});
  std::atomic<bool> videos_are_whole = true;
  const auto make_sink = [&](const ItemGroup& items) {
    return std::make_unique<ExaminingSink>(session, work, items, engine.backends.size(), examine,
                                           videos_are_whole);
  };
  run_groups(engine, session.context, std::move(groups), make_sink, session.stop);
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
  // A table is compared input by input.
  if (item.targets[output].is_table && item.is_video) name += "/" + item.input.name;
  if (!item.targets[output].is_video && !item.targets[output].is_table) return name;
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
