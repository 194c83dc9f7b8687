#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runner/base/io_error.h"
#include "runner/frame/description.h"

namespace pipeline {

// One frame of a source. Its description comes first, so that its memory can be admitted before it is taken.
// describe() and read() throw when the frame is unreadable, and may then be called again.
class SourceFrame {
 public:
  virtual ~SourceFrame() = default;

  // For a message about it as another frame's neighbour.
  virtual std::string name() const { return "a frame"; }
  // Seeds its random numbers. The same on every run.
  virtual std::uint64_t image_key() const = 0;

  virtual FrameDescription describe() = 0;
  // Gives pixels, or one of the `accepted` encodings.
  virtual Picture read(std::span<const Encoding> accepted, Warnings& warnings) = 0;
};

class CachedFrame;
class Chain;

// A frame to filter, and the frames around it. A frame that is in several windows must be the same object in
// each, and then it is read and filtered once.
struct FrameWindow {
  struct Neighbour {
    int offset = 0;
    std::shared_ptr<CachedFrame> frame;
  };

  // Null asks for another call. A source that has far to go does that, so that the run can be stopped
  // meanwhile.
  std::shared_ptr<CachedFrame> frame;
  std::vector<Neighbour> neighbours;  // In order. Where A is B's neighbour, B is A's.
  bool is_last = false;               // Saves a call to next(); a source need not know.
  // In place of the engine's, for a frame that has been through some of the stages already.
  std::shared_ptr<const Chain> chain;
};

// A sequence of frames, whose length need not be known. It opens nothing before the first call.
class SequenceSource {
 public:
  virtual ~SequenceSource() = default;

  // Empty at the end. Called by one thread at a time, and only once the frame before has been admitted.
  virtual std::optional<FrameWindow> next() = 0;
};

}  // namespace pipeline
