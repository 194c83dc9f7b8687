#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runner/chain/findings.h"
#include "runner/engine/admission.h"
#include "runner/engine/source.h"

namespace pipeline {

// An image that a sink wants, and the encoding in which it would be welcome.
struct OutputForm {
  OutputRequest image;
  EncodeRequest encoding;
};

// The host memory that the engine takes for a frame.
struct FrameBytes {
  std::size_t images = 0;  // Inputs, cached images and outputs.
  std::size_t largest_image = 0;
  std::size_t working = 0;  // What a backend takes beside them while it works.
};

// One picture for each of a sink's forms.
using Outputs = std::vector<Picture>;

// A sink's part in one frame. An exception fails the whole sequence.
class FrameSink {
 public:
  virtual ~FrameSink() = default;

  // Ordered by after_stages.
  virtual std::vector<OutputForm> forms() const = 0;
  // The encodings in which it takes a frame that needs no pass, straight from the source.
  virtual std::vector<Encoding> accepted() const { return {}; }
  // All that the frame takes, the sink's own memory included. It may throw to refuse the frame.
  virtual MemoryNeed memory(const FrameBytes& bytes) const { return {bytes.images + bytes.working}; }

  // Beside other frames, in any order. There are outputs from each of the engine's backends.
  virtual void write(std::vector<Outputs> outputs, Warnings& warnings) = 0;
  // If so, append() follows write(), for one frame at a time and in the source's order.
  virtual bool needs_order() const { return false; }
  virtual void append(Warnings& /*warnings*/) {}
};

// What happened to one frame.
struct FrameRecord {
  Findings findings;
  std::vector<Span> spans;
  std::string device;  // Empty when the frame needed no pass.
};

struct SequenceFailure {
  JobFailure failure;
  std::size_t frame = 0;  // Among those that the sink wanted.
};

// Where a source's frames go. A sequence succeeds or fails as a whole, and a sink that is destroyed without
// commit() leaves nothing unfinished behind.
class SequenceSink {
 public:
  virtual ~SequenceSink() = default;

  // One frame at a time, in order. Null passes the frame over. `frame` lasts until FrameSink::write() is
  // done.
  virtual std::unique_ptr<FrameSink> open(SourceFrame& frame, const FrameDescription& description) = 0;
  // For each frame that it wanted, in order, whether or not it failed.
  virtual void record(std::size_t /*frame*/, const FrameRecord& /*record*/) {}
  // After the last append(), if nothing has failed. The source is still open.
  virtual void commit() {}
  // Last of all, and it must not throw. A sequence that is tried again gets a new sink instead.
  virtual void finish(const std::optional<SequenceFailure>& failure) = 0;
};

}  // namespace pipeline
