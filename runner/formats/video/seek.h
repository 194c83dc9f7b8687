#pragma once

#include <functional>
#include <vector>

#include "runner/formats/video/ffmpeg.h"

namespace pipeline {

// A key frame from which decoding can start.
struct SeekPoint {
  std::int64_t packets_before = 0;  // Of the video.
  std::int64_t frames_before = 0;
  std::int64_t time = 0;
  // Of the first frames that a decoder must give from here, this one among them.
  std::vector<std::int64_t> expected_times;
};

// The last one with at most `frames` before it. Times say nothing of a frame's number where the rate varies,
// so this counts packets, and gives nothing for a video whose packets are not its frames one to one.
// `time_of_first_frame` is called when only a decoder can tell.
std::optional<SeekPoint> find_seek_point(const std::string& path, std::int64_t frames,
                                         const std::function<std::int64_t()>& time_of_first_frame);

}  // namespace pipeline
