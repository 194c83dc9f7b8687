#include "runner/batch/result_sink.h"

#include <utility>
#include "runner/batch/array_input.h"
#include "runner/batch/video_frames.h"

namespace pipeline {

class ResultSink::Part final : public FrameSink {
 public:
  Part(ResultSink& sink, const InputFrame& frame, std::shared_ptr<std::vector<Results>> results,
       Timing timing)
      : sink_(sink), frame_(frame), results_(std::move(results)), origin_(frame.origin()), timing_(timing) {}

  std::vector<OutputForm> forms() const override { return first().forms(); }
  MemoryNeed memory(const FrameBytes& bytes) const override { return sink_.memory(first(), bytes); }

  // With no stages, planes that the output stores in the same way keep every level.
  std::vector<Encoding> accepted() const override {
    const bool takes_planes =
        !first().forms().empty() && first().forms().front().encoding.encoding == Encoding::yuv;
    return takes_planes ? std::vector{Encoding::yuv} : std::vector<Encoding>();
  }

  void write(std::vector<Outputs> outputs, Warnings& warnings) override {
    origin_ = frame_.origin();
    origin_.timing = timing_;
    outputs_ = std::move(outputs);
    for (const std::size_t output : first().streamed()) {
      Losses losses;
      const Array frame = first().streamed_frame(output, outputs_.front(), origin_.place, losses);
      streamed_.push_back({output, losses, sink_.encode(first(), output, origin_.place, frame.view())});
    }
    if (!takes_turns()) add_to_results(warnings);
  }

  bool needs_order() const override { return takes_turns() || sink_.needs_order(); }

  void append(Warnings& warnings) override {
    if (takes_turns()) add_to_results(warnings);
    if (first().is_complete()) sink_.append(first(), warnings);
  }

 private:
  struct Streamed {
    std::size_t output;
    Losses losses;
    std::function<void()> write;
  };

  const Results& first() const { return results_->front(); }
  // The frames of one file go into the same results.
  bool takes_turns() const {
    return origin_.array || origin_.outputs.first > 0 || !origin_.outputs.is_last();
  }

  void add_to_results(Warnings& warnings) {
    for (const Streamed& each : std::exchange(streamed_, {})) {
      each.write();
      results_->front().add_losses(each.output, each.losses);
    }
    for (std::size_t i = 0; i < outputs_.size(); ++i) (*results_)[i].add(std::move(outputs_[i]), origin_);
    if (origin_.array && origin_.number == 0 && origin_.outputs.first == 0 &&
        sink_.context_.config.outputs.front().after_stages == 0)
      origin_.array->release();
    if (!first().is_complete()) return;
    first().add_warnings(warnings);
    sink_.take(*results_, warnings);
  }

  ResultSink& sink_;
  const InputFrame& frame_;
  std::shared_ptr<std::vector<Results>> results_;
  FrameOrigin origin_;
  Timing timing_;
  std::vector<Outputs> outputs_;
  std::vector<Streamed> streamed_;
};

std::unique_ptr<FrameSink> ResultSink::open(SourceFrame& frame, const FrameDescription& description) {
  const auto& input = dynamic_cast<const InputFrame&>(frame);
  const FrameOrigin origin = input.origin();
  if (origin.array && origin.number > 0)
    return unfinished_ ? std::make_unique<Part>(*this, input, unfinished_, Timing()) : nullptr;

  const Timing timing =
      origin.video != nullptr ? origin.timing : Timing{static_cast<std::int64_t>(next_item_), 1};
  WorkItem item =
      origin.video != nullptr ? frame_item(work_, *items_.front(), origin.number) : *items_[next_item_];
  if (!wants(item, input)) return nullptr;
  auto results = std::make_shared<std::vector<Results>>();
  for (std::size_t i = 0; i < backends_; ++i) {
    std::shared_ptr<Results> earlier;
    if (origin.outputs.first > 0) earlier = {unfinished_, &(*unfinished_)[i]};
    results->emplace_back(context_, item, description, origin, std::move(earlier), streams_stacks());
  }
  unfinished_ = origin.array || !origin.outputs.is_last() ? results : nullptr;
  if (items_.size() > 1) {
    const std::scoped_lock lock(mutex_);
    frame_items_.push_back(next_item_);
    if (origin.outputs.is_last()) ++next_item_;
  }
  return std::make_unique<Part>(*this, input, std::move(results), timing);
}

std::size_t ResultSink::item_at(std::size_t frame) const {
  const std::scoped_lock lock(mutex_);
  return frame < frame_items_.size() ? frame_items_[frame] : std::min(next_item_, items_.size() - 1);
}

}  // namespace pipeline
