#include "runner/formats/video/demuxer.h"

#include <fmt/format.h>

#include <algorithm>

#include "runner/base/text.h"

namespace pipeline {

Demuxer::Demuxer(const std::string& path) {
  capture_ffmpeg_log();
  AVFormatContext* file = allocated(avformat_alloc_context());
  // A name is never a URL, and a playlist under a video's name does not lead to other files.
  av_opt_set(file, "protocol_whitelist", path == kStandardStream ? "pipe" : "file", 0);
  av_opt_set(file, "format_whitelist", "mov,matroska,avi,mpegts,mpeg,mxf,flv,asf,ogg,yuv4mpegpipe", 0);
  if (path != kStandardStream) {
    av_check(avformat_open_input(&file, ("file:" + path).c_str(), nullptr, nullptr),
             "not a video, or one that is cut off");
  } else if (avformat_open_input(&file, "pipe:0", av_find_input_format("yuv4mpegpipe"), nullptr) < 0) {
    throw IoError("standard input is empty, or not a Y4M stream; FFmpeg writes one with -f yuv4mpegpipe");
  }
  file_.reset(file);
  const int probed = avformat_find_stream_info(file, nullptr);
  // Probing may reach the end of a short file, and reading does not meet it again.
  if (const std::string logged = take_logged_error(); logged.starts_with("File ended prematurely"))
    early_damage_ = logged;
  av_check(probed, kDamagedVideo);

  const auto all = streams();
  const auto found = std::ranges::find_if(all, [](const AVStream* each) {
    return each->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
           (each->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0;
  });
  if (found == all.end()) throw IoError("the file holds no video");
  video_ = *found;
  if (is_format("mpegts") || is_format("mpeg")) timeline_.emplace(*file, video_->index);
}

bool Demuxer::is_format(std::string_view name) const {
  return split(file_->iformat->name, ',').front() == name;
}

bool Demuxer::has_part_of_a_packet() const {
  std::int64_t bytes = 0;
  return is_format("mpegts") && av_opt_get_int(file_->priv_data, "ts_packetsize", 0, &bytes) >= 0 &&
         bytes > 0 && avio_size(file_->pb) % bytes != 0;
}

bool Demuxer::read(AVPacket& packet) {
  if (!timeline_) return read_stored(packet);
  AvPacket next = timeline_->pop();
  for (; !next && !has_ended_; next = timeline_->pop()) {
    AvPacket stored = make_packet();
    has_ended_ = !read_stored(*stored);
    if (has_ended_) {
      timeline_->finish();
    } else {
      timeline_->push(std::move(stored));
    }
  }
  av_packet_unref(&packet);
  if (next) av_packet_move_ref(&packet, next.get());
  return next != nullptr;
}

bool Demuxer::read_video(AVPacket& packet) {
  while (read(packet)) {
    if (packet.stream_index == video_->index && packet.size > 0) return true;
  }
  return false;
}

bool Demuxer::read_stored(AVPacket& packet) {
  av_packet_unref(&packet);
  take_logged_error();
  const int result = av_read_frame(file_.get(), &packet);
  if (result == AVERROR_EOF) {
    const std::string cause = early_damage_.empty() ? take_logged_error() : early_damage_;
    if (!cause.empty()) throw IoError(fmt::format("{} ({})", kDamagedVideo, cause));
    if (is_format("yuv4mpegpipe") && end_of_last_packet_ > 0 && avio_tell(file_->pb) > end_of_last_packet_)
      throw IoError("the video is cut off: it ends inside a frame");
    return false;
  }
  av_check(result, kDamagedVideo);
  if ((packet.flags & AV_PKT_FLAG_CORRUPT) != 0 && !is_format("mpegts"))
    throw IoError(std::string(kDamagedVideo));
  end_of_last_packet_ = packet.pos + packet.size;
  if (const std::int64_t time = time_of(packet); time != AV_NOPTS_VALUE) {
    const double end = (static_cast<double>(time) + static_cast<double>(packet.duration)) *
                       av_q2d(streams()[packet.stream_index]->time_base);
    seconds_read_ = std::max(seconds_read_, end);
  }
  return true;
}

void Demuxer::check_length() const {
  // These have no header that tells their length.
  if (timeline_) return;
  // Containers round, and may leave out a last frame's duration.
  double slack = 1;
  double promised = file_->duration_estimation_method == AVFMT_DURATION_FROM_BITRATE
                        ? 0
                        : static_cast<double>(file_->duration) / AV_TIME_BASE;
  // FFmpeg scales an AVI's duration to the bytes that are there, but leaves its count of frames.
  if (is_format("avi")) {
    promised = static_cast<double>(video_->nb_frames) * av_q2d(video_->time_base);
    slack = 0.1;
  }
  if (seconds_read_ + slack >= promised) return;
  throw IoError(
      fmt::format("{}: it ends after {:.1f} of its {:.1f} seconds", kDamagedVideo, seconds_read_, promised));
}

}  // namespace pipeline
