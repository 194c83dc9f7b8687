#include "runner/formats/video/demuxer.h"

#include <fmt/format.h>

#include <algorithm>

namespace pipeline {

constexpr std::string_view kDamaged = "the video is cut off or damaged";

Demuxer::Demuxer(const std::string& path) {
  capture_ffmpeg_log();
  AVFormatContext* file = allocated(avformat_alloc_context());
  // A name is never a URL, and a playlist under a video's name does not lead to other files.
  av_opt_set(file, "protocol_whitelist", "file", 0);
  av_opt_set(file, "format_whitelist", "mov,matroska,avi,mpegts,mpeg,mxf,flv,asf,ogg,yuv4mpegpipe", 0);
  av_check(avformat_open_input(&file, ("file:" + path).c_str(), nullptr, nullptr),
           "not a video, or one that is cut off");
  file_.reset(file);
  const int probed = avformat_find_stream_info(file, nullptr);
  // Probing may reach the end of a short file, and reading does not meet it again.
  if (const std::string logged = take_logged_error(); logged.starts_with("File ended prematurely"))
    early_damage_ = logged;
  av_check(probed, kDamaged);
}

bool Demuxer::read(AVPacket& packet) {
  av_packet_unref(&packet);
  take_logged_error();
  const int result = av_read_frame(file_.get(), &packet);
  if (result == AVERROR_EOF) {
    const std::string cause = early_damage_.empty() ? take_logged_error() : early_damage_;
    if (!cause.empty()) throw IoError(fmt::format("{} ({})", kDamaged, cause));
    return false;
  }
  av_check(result, kDamaged);
  if ((packet.flags & AV_PKT_FLAG_CORRUPT) != 0) throw IoError(std::string(kDamaged));
  if (const std::int64_t time = packet.pts != AV_NOPTS_VALUE ? packet.pts : packet.dts;
      time != AV_NOPTS_VALUE) {
    const double end = (static_cast<double>(time) + static_cast<double>(packet.duration)) *
                       av_q2d(streams()[packet.stream_index]->time_base);
    seconds_read_ = std::max(seconds_read_, end);
  }
  return true;
}

void Demuxer::check_length() const {
  // Containers round, and may leave out a last frame's duration.
  double slack = 1;
  double promised = file_->duration_estimation_method == AVFMT_DURATION_FROM_BITRATE
                        ? 0
                        : static_cast<double>(file_->duration) / AV_TIME_BASE;
  // FFmpeg scales an AVI's duration to the bytes that are there, but leaves its count of frames.
  if (const AVStream& first = *streams().front();
      std::string_view(file_->iformat->name) == "avi" && first.codecpar->codec_type == AVMEDIA_TYPE_VIDEO) {
    promised = static_cast<double>(first.nb_frames) * av_q2d(first.time_base);
    slack = 0.1;
  }
  if (seconds_read_ + slack >= promised) return;
  throw IoError(
      fmt::format("{}: it ends after {:.1f} of its {:.1f} seconds", kDamaged, seconds_read_, promised));
}

}  // namespace pipeline
