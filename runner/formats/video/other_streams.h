#pragma once

#include <deque>
#include <map>

#include "runner/formats/video/converters.h"
#include "runner/formats/video/demuxer.h"
#include "runner/formats/video/muxer.h"
#include "runner/formats/video/storage.h"

namespace pipeline {

// Takes a source's audio, subtitles and chapters into an output. It reads the source for itself, as far
// as the pictures have got, so nothing waits in memory.
class OtherStreams {
 public:
  // Adds the streams to `file`, whose header is not yet written. Times are in the units of the source's
  // video, and `origin` becomes 0.
  OtherStreams(const VideoOutput& output, AVFormatContext& file, std::int64_t origin, Warnings& warnings);

  void copy_until(std::int64_t time);
  // Copies the rest; of an excerpt that ends early, up to `end`. Returns what the copies have lost.
  Lost finish(std::int64_t end);

 private:
  struct Route {
    AVStream* to = nullptr;
    std::unique_ptr<StreamConverter> converter;
    std::deque<AvPacket> ahead;          // Read already, but later than the pictures.
    std::int64_t last_time = INT64_MIN;  // Of what is written.
    std::optional<std::uint64_t> aac_form;
  };

  void add_stream(const AVStream& from, const VideoOutput& output, Warnings& warnings);
  void copy_chapters();
  void pass_on(Route& route, AVPacket& packet);
  void watch_aac_form(Route& route, const AVPacket& packet);
  bool cut_to_fit(AVPacket& packet) const;
  void write(Route& route, AVPacket& packet, AVRational unit);

  Demuxer demuxer_;
  AVFormatContext& file_;
  AVRational video_unit_;
  const VideoSupport& container_;
  std::int64_t origin_;
  bool is_excerpt_;
  std::optional<std::int64_t> length_;  // Of an excerpt that ends before the video does.
  std::optional<std::int64_t> end_;
  std::map<int, Route> routes_;
  Lost lost_;
  bool has_ended_ = false;
};

}  // namespace pipeline
