#pragma once

#include "runner/formats/video/timeline.h"

namespace pipeline {

// A video file's packets. FFmpeg reads a cut-off file to its end without complaint; this does not.
class Demuxer {
 public:
  // Throws IoError, also for a file that holds no video.
  explicit Demuxer(const std::string& path);

  AVFormatContext& file() const { return *file_; }
  std::span<AVStream*> streams() const { return {file_->streams, file_->nb_streams}; }
  AVStream& video() const { return *video_; }
  // `name` is the first of those that FFmpeg has for the format.
  bool is_format(std::string_view name) const;
  // Its clock is that of a broadcast or a camera, and may start anywhere and jump.
  bool has_running_clock() const { return timeline_.has_value(); }
  // Between recordings that were joined, as far as it has read.
  int joints() const { return timeline_ ? timeline_->joints() : 0; }

  // A transport stream has no header that tells its length, but its packets are all of one size.
  bool has_part_of_a_packet() const;

  // False at the end.
  bool read(AVPacket& packet);
  // Likewise, for the packets of video() that hold anything.
  bool read_video(AVPacket& packet);
  // After the end, with no stream discarded: throws unless the packets last as long as the header says.
  void check_length() const;

 private:
  bool read_stored(AVPacket& packet);

  std::unique_ptr<AVFormatContext, FreeByAddress<avformat_close_input>> file_;
  AVStream* video_ = nullptr;
  std::optional<Timeline> timeline_;
  bool has_ended_ = false;
  std::string early_damage_;
  double seconds_read_ = 0;
  std::int64_t end_of_last_packet_ = 0;  // In bytes.
};

}  // namespace pipeline
