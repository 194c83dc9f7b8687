#include "runner/batch/preview.h"

#include "runner/batch/array_input.h"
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
  const auto source =
      item.is_video ? make_video_source(context, item, {}, 1) : make_file_source(context, items, cache);
  FrameWindow window;
  while (!window.frame) window = source->next().value();
  const FrameDescription& description = window.frame->description();
  const auto& frame = dynamic_cast<const InputFrame&>(window.frame->source());
  const FrameOrigin origin = frame.origin();
  const Results results(context, item, description.format, origin);

  const Chain chain = chain_for(context);
  const Engine engine{chain, {&context.backend}, context.pool};
  const FrameRun run(engine, window, std::make_unique<PlanningSink>(results));
  const MemoryNeed need = run.memory();
  ItemPreview preview{.input = origin.array ? describe(origin.array->format()) : describe(description.format),
                      .contents = describe(frame.contents()),
                      .frame = describe(description),
                      .plans = run.plans(),
                      .bytes_in_flight = need.frame + need.sequence};
  for (std::size_t i = 0; i < item.targets.size(); ++i)
    preview.outputs.push_back(results.describe_output(i, preview.plans.back()));
  return preview;
}

}  // namespace pipeline
