#pragma once

#include <deque>
#include <map>

#include "runner/formats/video/converters.h"
#include "runner/formats/video/demuxer.h"
#include "runner/formats/video/storage.h"

namespace pipeline {

// Takes a source's audio, subtitles, chapters and tags into an output. It reads the source for itself, as far
// as the pictures have got, so nothing waits in memory.
class OtherStreams {
 public:
  // Adds the streams to `file`, whose header is not yet written. Times are in the units of the source's
  // video.
  OtherStreams(const VideoOutput& output, AVFormatContext& file, Timing first, Warnings& warnings);

  void copy_until(std::int64_t time);
  // Copies the rest; of an excerpt, up to `end`.
  void finish(std::int64_t end);

 private:
  struct Route {
    AVStream* to = nullptr;
    std::unique_ptr<StreamConverter> converter;
    std::deque<AvPacket> ahead;  // Read already, but later than the pictures.
  };

  void add_stream(const AVStream& from, const VideoOutput& output, Warnings& warnings);
  void copy_chapters(std::optional<std::int64_t> length);
  void pass_on(const Route& route, AVPacket& packet);
  void write(const Route& route, AVPacket& packet, AVRational unit);

  Demuxer demuxer_;
  AVFormatContext& file_;
  AVRational video_unit_;
  std::optional<std::int64_t> excerpt_start_;
  std::map<int, Route> routes_;
  bool has_ended_ = false;
};

}  // namespace pipeline
