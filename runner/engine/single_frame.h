#pragma once

#include "runner/engine/frame_cache.h"

namespace pipeline {

// A source of one frame.
class SingleFrame final : public SequenceSource {
 public:
  explicit SingleFrame(std::unique_ptr<SourceFrame> frame)
      : frame_(std::make_shared<CachedFrame>(std::move(frame))) {}

  std::optional<FrameWindow> next() override {
    if (!frame_) return std::nullopt;
    return FrameWindow{.frame = std::move(frame_), .is_last = true};
  }

 private:
  std::shared_ptr<CachedFrame> frame_;
};

}  // namespace pipeline
