#pragma once

#include <cstdint>
#include <memory>

#include "runner/base/frame_range.h"
#include "runner/engine/source.h"
#include "runner/formats/video/video_io.h"
#include "runner/frame/array_parts.h"

namespace pipeline {

class ArrayInput;
struct ArraySweep;

// Some of the config's outputs, by index.
struct OutputRange {
  std::size_t first = 0;
  std::size_t end = SIZE_MAX;

  bool contains(std::size_t output) const { return output >= first && output < end; }
  bool is_last() const { return end == SIZE_MAX; }
};

// What outputs take from an input beside its samples. One of the three pointers is set.
struct FrameOrigin {
  std::shared_ptr<const Metadata> metadata;
  const VideoSource* video = nullptr;
  std::shared_ptr<ArrayInput> array;
  FrameNumber number = 0;                    // A video's frames count from 1, and an array's from 0.
  Timing timing;                             // In a video.
  std::shared_ptr<const AVFrame> side_data;  // Likewise.
  // A picture that the outputs need in different forms comes as one frame for each form.
  OutputRange outputs;
  std::shared_ptr<const ArraySweep> sweep;  // These two are for an array.
  FramePlace place;
};

// A frame that comes from a file.
class InputFrame : public SourceFrame {
 public:
  // Both are valid after describe(). The metadata is complete only after read().
  virtual FrameOrigin origin() const = 0;
  virtual Contents contents() const = 0;
};

}  // namespace pipeline
