#pragma once

#include "runner/formats/video/decoder_log.h"
#include "runner/formats/video/demuxer.h"
#include "runner/formats/video/seek.h"

namespace pipeline {

// From a file's packets to FFmpeg's frames. It tells damage from what is ordinary at the start of a
// recording.
class FrameDecoder {
 public:
  FrameDecoder(Demuxer& demuxer, const VideoReadOptions& options, const std::optional<SeekPoint>& start);

  // In the order of display, and perhaps on the card. Null at the end.
  AvFrame next();
  // Frames at the start that lack the key frame before them. It is known once next() has been called.
  std::int64_t undecodable_frames() const { return undecodable_frames_; }

 private:
  bool send_packet();
  bool is_passed_over(const AVPacket& packet);
  void follow_cuts(const AVPacket& packet);
  void check_log();
  void check_size(int width, int height) const;

  Demuxer& demuxer_;
  std::uint64_t max_pixels_;
  std::optional<SeekPoint> start_;
  std::optional<DecoderLog> log_;
  AvCodec decoder_;
  AvPacket packet_ = make_packet();
  std::int64_t packets_read_ = 0;
  std::int64_t undecodable_frames_ = 0;
  int joints_ = 0;
  int packets_to_settle_ = 0;  // Until then, frames from before a cut may be missed.
  bool has_sent_ = false;
  bool has_started_ = false;
  bool has_ended_ = false;
};

// WebM and Matroska keep the alpha of VP8 and VP9 beside the picture, and say so in a tag.
bool has_separate_alpha(const AVStream& stream);

}  // namespace pipeline
