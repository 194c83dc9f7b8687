#pragma once

#include <memory>

#include "runner/base/frame_range.h"
#include "runner/engine/source.h"
#include "runner/formats/video/video_io.h"

namespace pipeline {

class ArrayInput;

// What outputs take from an input beside its samples. One of the three pointers is set.
struct FrameOrigin {
  std::shared_ptr<const Metadata> metadata;
  const VideoSource* video = nullptr;
  std::shared_ptr<ArrayInput> array;
  FrameNumber number = 0;  // A video's frames count from 1, and an array's volumes from 0.
  Timing timing;           // In a video.
};

// A frame that comes from a file.
class InputFrame : public SourceFrame {
 public:
  // Both are valid after describe(). The metadata is complete only after read().
  virtual FrameOrigin origin() const = 0;
  virtual Contents contents() const = 0;
};

}  // namespace pipeline
