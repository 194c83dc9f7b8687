#pragma once

#include <functional>

#include "runner/formats/video/ffmpeg.h"

namespace pipeline {

// Encodes an audio or subtitle stream again, for a container that cannot hold it.
class StreamConverter {
 public:
  using PacketSink = std::function<void(AVPacket&)>;

  virtual ~StreamConverter() = default;

  virtual const AVCodecContext& encoder() const = 0;
  // Some of its channels have no place of their own, and are mixed into others.
  virtual bool mixes_channels() const { return false; }
  // Null at the end. Results are timed in encoder().time_base.
  virtual void convert(const AVPacket* packet, const PacketSink& sink) = 0;
};

// The sound is cut or padded so that it starts at time 0.
std::unique_ptr<StreamConverter> convert_audio(const AVStream& stream, const char* codec);
// Null for subtitles that are not text.
std::unique_ptr<StreamConverter> convert_subtitles(const AVStream& stream, const char* codec);

}  // namespace pipeline
