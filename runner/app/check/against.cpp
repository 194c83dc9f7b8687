#include <fmt/format.h>

#include <map>
#include <mutex>
#include <span>

#include "runner/app/check/device_codecs.h"
#include "runner/app/check/session.h"

namespace pipeline {
namespace {

// An output on which the two backends disagree.
struct Difference {
  std::string input;  // Its path.
  FrameNumber frame = 0;
  std::size_t output = 0;
  PixelType type = PixelType::float32;
  std::size_t first_stage = 0;  // Counted from 1; 0 until it is known.
};

// The first `stages` of the chain on both backends, for the frames of one output that differ.
struct Probe {
  std::size_t output = 0;
  std::size_t stages = 0;
  bool as_float =
      true;  // Where a small error shows. Otherwise in the output's type, which may take another kernel.

  bool applies_to(const Difference& difference) const {
    return difference.output == output && difference.first_stage == 0 &&
           (as_float || difference.type != PixelType::float32);
  }
};

using FrameDifferences = std::map<FrameNumber, Difference*>;

class ProbeFrameSink final : public FrameSink {
 public:
  ProbeFrameSink(OutputRequest request, Difference& difference)
      : request_(std::move(request)), difference_(difference) {}

  std::vector<OutputForm> forms() const override { return {{request_}}; }
  MemoryNeed memory(const FrameBytes& bytes) const override { return {2 * (bytes.images + bytes.working)}; }

  void write(std::vector<Outputs> outputs, Warnings& /*warnings*/) override {
    if (!compare_pictures(outputs[1].front(), outputs[0].front(), {}).failure.empty())
      difference_.first_stage = request_.after_stages;
  }

 private:
  OutputRequest request_;
  Difference& difference_;
};

class ProbeSink final : public SequenceSink {
 public:
  ProbeSink(std::span<const NamedStage> stages, bool as_float, const FrameDifferences& differences)
      : stages_(stages), as_float_(as_float), differences_(differences) {}

  std::unique_ptr<FrameSink> open(SourceFrame& frame, const FrameDescription& description) override {
    const FrameOrigin origin = dynamic_cast<const InputFrame&>(frame).origin();
    const auto found = differences_.find(origin.number);
    if (found == differences_.end() || !origin.outputs.contains(found->second->output)) return nullptr;
    Difference& difference = *found->second;
    return std::make_unique<ProbeFrameSink>(
        OutputRequest{stages_.size(), as_float_ ? PixelType::float32 : difference.type,
                      description_after(description, stages_).format.alpha},
        difference);
  }

  // A probe that fails leaves the stage unknown. The difference itself is reported anyway.
  void finish(const std::optional<SequenceFailure>& /*failure*/) override {}

 private:
  std::span<const NamedStage> stages_;
  bool as_float_;
  const FrameDifferences& differences_;
};

class AgainstCheck {
 public:
  AgainstCheck(const Session& session, const WorkList& work, Backend& reference)
      : session_(session),
        config_(session.context.config),
        work_(work),
        reference_(reference),
        names_(work) {}

  void run() {
    Session holding_back = session_;
    holding_back.on_cases = [this](std::vector<Case> cases) { pass_on_agreements(std::move(cases)); };
    examine_results(
        holding_back, work_,
        [this](std::span<const Results> results) { return compare(results[1], results[0]); }, &reference_);
    if (held_.empty()) return;

    find_first_differences();
    for (Case& result : held_) {
      const std::size_t stage = differences_.at(result.name).first_stage;
      const std::string where =
          stage == 0 ? "each stage agrees to within rounding, and they part in the output"
                     : fmt::format("they part at stage {}, {}", stage, config_.stages[stage - 1].name);
      if (!was_stopped_) result.reason = where + ": " + result.reason;
    }
    session_.on_cases(std::move(held_));
  }

 private:
  std::vector<Case> compare(const Results& expected, const Results& actual) {
    std::vector<Case> cases;
    for (std::size_t i = 0; i < config_.outputs.size(); ++i) {
      const std::string name = names_.name(actual.item(), i);
      const Array* array = actual.array(i);
      cases.push_back(array != nullptr ? session_.compare(name, *expected.array(i), *array)
                                       : session_.compare(name, expected.picture(i), actual.picture(i)));
      if (cases.back().verdict != Verdict::failed) continue;
      // Of an array, the first volume is probed.
      const bool is_rounded_by_host = array != nullptr || actual.origin().array;
      const std::scoped_lock lock(mutex_);
      differences_[name] = {actual.item().input.path, actual.origin().number, i,
                            is_rounded_by_host ? PixelType::float32 : actual.picture(i).format.type};
    }
    return cases;
  }

  // A case that differs is held back until its stage is known.
  void pass_on_agreements(std::vector<Case> cases) {
    std::vector<Case> others;
    {
      const std::scoped_lock lock(mutex_);
      for (Case& result : cases)
        (differences_.contains(result.name) ? held_ : others).push_back(std::move(result));
    }
    session_.on_cases(std::move(others));
  }

  // Runs ever longer parts of the chain.
  void find_first_differences() {
    // With --fail-fast, the session's flag has been set by the very difference that is to be explained.
    std::atomic<bool> own_stop = false;
    std::atomic<bool>& stop = session_.options.fail_fast ? own_stop : session_.stop;
    for (std::size_t output = 0; output < config_.outputs.size(); ++output) {
      for (std::size_t stages = 1; stages <= config_.outputs[output].after_stages; ++stages) {
        for (const bool as_float : {true, false}) run_probe({output, stages, as_float}, stop);
      }
    }
    was_stopped_ = stop;
  }

  void run_probe(const Probe& probe, std::atomic<bool>& stop) {
    std::map<std::string, FrameDifferences> by_input;
    for (auto& [name, difference] : differences_) {
      if (probe.applies_to(difference)) by_input[difference.input][difference.frame] = &difference;
    }
    std::vector<ItemGroup> groups;
    for (const WorkItem& item : work_.items()) {
      if (by_input.contains(item.input.path)) groups.push_back({&item});
    }
    const BatchContext& context = session_.context;
    const auto stages = std::span(config_.stages).first(probe.stages);
    const Chain chain(stages, {{probe.stages}}, context.fuse);
    const auto make_sink = [&](const ItemGroup& items) {
      return std::make_unique<ProbeSink>(stages, probe.as_float, by_input.at(items.front()->input.path));
    };
    run_groups({chain,
                {&context.backend, &reference_},
                context.pool,
                {session_.options.threads, session_.options.budget_bytes}},
               context, std::move(groups), make_sink, stop);
  }

  const Session& session_;
  const Config& config_;
  const WorkList& work_;
  Backend& reference_;
  OutputNames names_;
  bool was_stopped_ = false;

  std::mutex mutex_;
  std::map<std::string, Difference> differences_;  // By the case's name.
  std::vector<Case> held_;
};

}  // namespace

void check_against(const Session& session, const WorkList& work, Backend& reference) {
  if (session.context.backend.input_encodings().empty()) return AgainstCheck(session, work, reference).run();

  // The stages are compared first, on the same pixels. A result passes only if it also does with the codecs.
  std::mutex mutex;
  std::map<std::string, Case> cases;
  const auto keep = [&](std::vector<Case> found) {
    const std::scoped_lock lock(mutex);
    for (Case& result : found) {
      const auto known = cases.find(result.name);
      if (known == cases.end() || known->second.verdict != Verdict::failed)
        cases[result.name] = std::move(result);
    }
  };
  Session holding_back = session;
  holding_back.on_cases = [&](std::vector<Case> found) {
    keep(std::move(found));
    session.on_cases({});
  };
  AgainstCheck(holding_back, work, reference).run();
  keep(check_device_codecs(session, work, reference));
  std::vector<Case> all;
  for (auto& [name, result] : cases) all.push_back(std::move(result));
  session.on_cases(std::move(all));
}

}  // namespace pipeline
