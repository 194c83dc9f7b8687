#pragma once

#include <atomic>

#include "runner/formats/video/ffmpeg.h"

namespace pipeline {

// What an H.264 decoder has complained of, on any of its threads. Told to stop at errors, it would also stop
// at the references that are missing wherever a recording starts with an open group of pictures.
class DecoderLog {
 public:
  explicit DecoderLog(AVCodecContext& decoder);
  DecoderLog(const DecoderLog&) = delete;
  DecoderLog& operator=(const DecoderLog&) = delete;
  ~DecoderLog();

  // For every message of FFmpeg's.
  static void hear(void* context, std::string_view format);

  bool has_damage() const { return has_damage_; }
  // Since the last call.
  bool has_missed_reference() { return has_missed_reference_.exchange(false); }

 private:
  std::atomic<bool> has_damage_ = false;
  std::atomic<bool> has_missed_reference_ = false;
};

}  // namespace pipeline
