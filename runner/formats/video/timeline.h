#pragma once

#include <deque>
#include <map>
#include <vector>

#include "runner/formats/video/ffmpeg.h"

namespace pipeline {

// MPEG transport and program streams may be joined end to end, and the clock starts anew at each joint. This
// gives all their packets one clock, and tells a joint from a place where packets were lost.
class Timeline {
 public:
  Timeline(const AVFormatContext& file, int video_index) : file_(file), video_index_(video_index) {}

  // Both throw IoError for lost packets.
  void push(AvPacket packet);
  void finish();
  // Null when it needs more packets first.
  AvPacket pop();

  int joints() const { return joints_; }

 private:
  struct Waiting {
    AvPacket packet;
    std::size_t part;
  };

  struct Sound {
    std::int64_t time;
    std::size_t part;
  };

  void follow_video(const AVPacket& packet);
  std::size_t part_of_sound(const AVPacket& packet);
  std::size_t last_part() const { return offsets_.size() - 1; }

  const AVFormatContext& file_;
  int video_index_;
  std::vector<std::int64_t> offsets_{0};  // For each part that the video has reached.
  std::deque<Waiting> waiting_;
  std::map<int, Sound> sounds_;
  bool has_ended_ = false;
  int joints_ = 0;

  std::optional<std::int64_t> last_decode_time_;
  std::int64_t last_duration_ = 0;
  std::int64_t video_end_ = 0;
  std::optional<int> since_break_;  // Video packets since one after which the count of packets was off.
};

}  // namespace pipeline
