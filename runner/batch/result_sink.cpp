#include "runner/batch/result_sink.h"

#include "runner/batch/array_input.h"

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
    if (!origin_.array) add_to_results(warnings);
  }

  // The volumes of an array go into the same results, so they take turns.
  bool needs_order() const override { return origin_.array || sink_.needs_order(); }

  void append(Warnings& warnings) override {
    if (origin_.array) add_to_results(warnings);
    if (first().is_complete()) sink_.append(first(), warnings);
  }

 private:
  const Results& first() const { return results_->front(); }

  void add_to_results(Warnings& warnings) {
    for (std::size_t i = 0; i < outputs_.size(); ++i) (*results_)[i].add(std::move(outputs_[i]), origin_);
    if (origin_.array && origin_.number == 0 && sink_.context_.config.outputs.front().after_stages == 0)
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
};

std::unique_ptr<FrameSink> ResultSink::open(SourceFrame& frame, const FrameDescription& description) {
  const auto& input = dynamic_cast<const InputFrame&>(frame);
  const FrameOrigin origin = input.origin();
  if (origin.array && origin.number > 0) return std::make_unique<Part>(*this, input, of_array_, Timing());

  const Timing timing =
      origin.video != nullptr ? origin.timing : Timing{static_cast<std::int64_t>(next_item_), 1};
  WorkItem item = origin.video != nullptr ? video_frames_.item(origin.number) : *items_[next_item_++];
  if (!wants(item, input)) return nullptr;
  auto results = std::make_shared<std::vector<Results>>();
  for (std::size_t i = 1; i < backends_; ++i)
    results->emplace_back(context_, item, description.format, origin);
  results->emplace_back(context_, std::move(item), description.format, origin);
  if (origin.array) of_array_ = results;
  return std::make_unique<Part>(*this, input, std::move(results), timing);
}

}  // namespace pipeline
