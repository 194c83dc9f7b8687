#pragma once

#include "runner/formats/video/ffmpeg.h"

namespace pipeline {

// A video file's packets. FFmpeg reads a cut-off file to its end without complaint; this does not.
class Demuxer {
 public:
  explicit Demuxer(const std::string& path);

  AVFormatContext& file() const { return *file_; }
  std::span<AVStream*> streams() const { return {file_->streams, file_->nb_streams}; }

  // False at the end.
  bool read(AVPacket& packet);
  // After the end, with no stream discarded: throws unless the packets last as long as the header says.
  void check_length() const;

 private:
  std::unique_ptr<AVFormatContext, FreeByAddress<avformat_close_input>> file_;
  std::string early_damage_;
  double seconds_read_ = 0;
};

}  // namespace pipeline
