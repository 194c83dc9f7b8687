#include "runner/batch/preview.h"

#include "runner/batch/array_input.h"
#include "runner/batch/array_sweep.h"
#include "runner/batch/groups.h"
#include "runner/batch/results.h"
#include "runner/batch/sources.h"
#include "runner/engine/frame_run.h"

namespace pipeline {
namespace {

class PlanningSink final : public FrameSink {
 public:
  explicit PlanningSink(const Results& results) : results_(results) {}

  std::vector<OutputForm> forms() const override { return results_.forms(); }
  MemoryNeed memory(const FrameBytes& bytes) const override { return results_.memory(bytes); }
  void write(std::vector<Outputs> /*outputs*/, Warnings& /*warnings*/) override {}

 private:
  const Results& results_;
};

}  // namespace

ItemPreview preview_item(const BatchContext& context, const WorkItem& item) {
  const ItemGroup items{&item};
  FrameCache cache;
  const FrameSelection all;
  const auto source =
      item.is_video ? make_video_source(context, item, all, 1) : make_file_source(context, items, cache);
  const Chain chain = chain_for(context);
  const Engine engine{chain, {&context.backend}, context.pool};
  ItemPreview preview;
  std::shared_ptr<Results> results;
  while (preview.outputs.size() < item.targets.size()) {
    const FrameWindow window = source->next().value();
    if (!window.frame) continue;
    const FrameDescription& description = window.frame->description();
    const auto& frame = dynamic_cast<const InputFrame&>(window.frame->source());
    const FrameOrigin origin = frame.origin();
    if (origin.array && origin.number > 0) continue;
    results = std::make_shared<Results>(context, item, description, origin, results, true);
    const FrameRun run(engine, window, std::make_unique<PlanningSink>(*results));
    const MemoryNeed need = run.memory();
    preview.input = origin.array ? describe(origin.array->format()) : describe(description.format);
    preview.contents = describe(frame.contents());
    preview.frame = describe(description);
    preview.plans = run.plans();
    for (auto sweep = origin.sweep ? origin.sweep->before : nullptr; sweep; sweep = sweep->before) {
      const OutputRequest request{sweep->stages.size()};
      preview.plans.insert(preview.plans.begin(), make_plan(sweep->frame, sweep->stages, {&request, 1}));
    }
    preview.bytes_in_flight += need.frame + need.sequence;
    for (std::size_t i = origin.outputs.first; i < item.targets.size() && origin.outputs.contains(i); ++i)
      preview.outputs.push_back(results->describe_output(i, preview.plans.back()));
  }
  return preview;
}

}  // namespace pipeline
