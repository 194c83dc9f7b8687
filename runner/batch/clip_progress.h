#pragma once

#include <cstddef>
#include <mutex>
#include <optional>

#include "runner/chain/span.h"

namespace pipeline {

// The progress within videos, and within the pictures that make one, whose files count as done only at the
// end. Thread-safe.
class ClipProgress {
 public:
  // One clip's part, for as long as it is open.
  class Share {
   public:
    // `video_frames` is how many to expect of a video, and empty for pictures.
    Share(ClipProgress& whole, std::optional<std::size_t> video_frames);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

    void add_frame();

   private:
    ClipProgress& whole_;
    bool is_video_;
    std::size_t frames_ = 0;
  };

  struct Count {
    std::size_t finished = 0;
    std::size_t total = 0;
    std::optional<Clock::time_point> video_start;  // Set when it counts frames of videos, and not files.
  };

  // Frames while any video is open, and otherwise files, of which `finished` out of `total` are done.
  Count count(std::size_t finished, std::size_t total) const;

 private:
  mutable std::mutex mutex_;
  std::size_t pictures_ = 0;
  std::size_t open_videos_ = 0;
  Count videos_;  // Since the last moment when none was open.
};

}  // namespace pipeline
