#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runner/batch/groups.h"
#include "runner/batch/results.h"
#include "runner/batch/video_frames.h"

namespace pipeline {

// A sink that gathers frames into Results. `run` writes those, and `check` compares them.
class ResultSink : public SequenceSink {
 public:
  std::unique_ptr<FrameSink> open(SourceFrame& frame, const FrameDescription& description) final;

 protected:
  // `backends` is how many the engine has.
  ResultSink(const BatchContext& context, const WorkList& work, const ItemGroup& items,
             std::size_t backends = 1)
      : context_(context), items_(items), backends_(backends), video_frames_(work, *items.front()) {}

  // In order, before the frame is read. For a video, `item` has the targets of this frame.
  virtual bool wants(const WorkItem& /*item*/, const InputFrame& /*frame*/) { return true; }
  virtual MemoryNeed memory(const Results& results, const FrameBytes& bytes) const {
    return results.memory(bytes);
  }
  // Complete results, one from each backend. Called beside other frames, in any order.
  virtual void take(std::span<Results> results, Warnings& warnings) = 0;
  // If so, append() follows take(), in order.
  virtual bool needs_order() const { return false; }
  virtual void append(const Results& /*results*/, Warnings& /*warnings*/) {}

  const BatchContext& context_;
  const ItemGroup& items_;

 private:
  class Part;

  std::size_t backends_;
  VideoFrames video_frames_;
  std::size_t next_item_ = 0;
  std::shared_ptr<std::vector<Results>> of_array_;  // Which its later volumes add to.
};

}  // namespace pipeline
