#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "runner/batch/groups.h"
#include "runner/batch/results.h"

namespace pipeline {

// A sink that gathers frames into Results. `run` writes those, and `check` compares them.
class ResultSink : public SequenceSink {
 public:
  std::unique_ptr<FrameSink> open(SourceFrame& frame, const FrameDescription& description) final;

 protected:
  // `backends` is how many the engine has.
  ResultSink(const BatchContext& context, const WorkList& work, const ItemGroup& items,
             std::size_t backends = 1)
      : context_(context), work_(work), items_(items), backends_(backends) {}

  // In order, before the frame is read. For a video, `item` has the targets of this frame.
  virtual bool wants(WorkItem& /*item*/, const InputFrame& /*frame*/) { return true; }
  virtual MemoryNeed memory(const Results& results, const FrameBytes& bytes) const {
    return results.memory(bytes);
  }
  // Complete results, one from each backend. Called beside other frames, in any order.
  virtual void take(std::span<Results> results, Warnings& warnings) = 0;
  // If so, encode() gets each frame of a hyperstack's TIFF outputs, beside other frames. What it returns is
  // called in order.
  virtual bool streams_stacks() const { return false; }
  virtual std::function<void()> encode(const Results& /*results*/, std::size_t /*output*/,
                                       const FramePlace& /*place*/, const ArrayView& /*frame*/) {
    return [] {};
  }
  // If so, append() follows take(), in order.
  virtual bool needs_order() const { return false; }
  virtual void append(const Results& /*results*/, Warnings& /*warnings*/) {}

  // The index among the items of one of the engine's frames, or of the frame that is yet to be opened.
  std::size_t item_at(std::size_t frame) const;

  const BatchContext& context_;
  const WorkList& work_;
  const ItemGroup& items_;

 private:
  class Part;

  std::size_t backends_;
  std::shared_ptr<std::vector<Results>> unfinished_;  // Of a file that has more frames to come.
  mutable std::mutex mutex_;
  std::vector<std::size_t> frame_items_;  // Kept only for several items.
  std::size_t next_item_ = 0;
};

}  // namespace pipeline
