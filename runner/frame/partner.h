#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runner/frame/description.h"
#include "runner/frame/frame_buffer.h"

namespace pipeline {

// A second image that the stages read beside a frame: a dark frame, a mask, a logo. Thread-safe.
class Partner {
 public:
  virtual ~Partner() = default;

  // For a message.
  virtual std::string label() const = 0;
  virtual const FrameDescription& description() const = 0;
  // The first call reads the file. Each adds what there is to say about it to `warnings`.
  virtual std::shared_ptr<FrameBuffer> samples(std::vector<std::string>& warnings) = 0;
  // Of these channels together, after samples().
  virtual double mean(const std::vector<int>& channels) = 0;
};

}  // namespace pipeline
