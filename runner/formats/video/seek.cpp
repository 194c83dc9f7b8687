#include "runner/formats/video/seek.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <vector>

#include "runner/formats/video/demuxer.h"

namespace pipeline {
namespace {

bool has_a_packet_for_each_frame(const Demuxer& demuxer) {
  const AVCodecParameters& coded = *demuxer.video().codecpar;
  // Elsewhere each field may come as a packet of its own.
  if (coded.codec_id == AV_CODEC_ID_H264 && coded.field_order > AV_FIELD_PROGRESSIVE)
    return demuxer.is_format("mov") || demuxer.is_format("matroska");
  if (coded.codec_id == AV_CODEC_ID_MPEG4) return !demuxer.is_format("avi");  // That packs B-frames.
  constexpr std::array kCodecs{AV_CODEC_ID_H264, AV_CODEC_ID_HEVC,       AV_CODEC_ID_VP9,
                               AV_CODEC_ID_AV1,  AV_CODEC_ID_MPEG1VIDEO, AV_CODEC_ID_MPEG2VIDEO,
                               AV_CODEC_ID_FFV1};
  const AVCodecDescriptor* codec = avcodec_descriptor_get(coded.codec_id);
  return std::ranges::count(kCodecs, coded.codec_id) > 0 ||
         (codec != nullptr && (codec->props & AV_CODEC_PROP_INTRA_ONLY) != 0);
}

}  // namespace

std::optional<SeekPoint> find_seek_point(const std::string& path, std::int64_t frames,
                                         const std::function<std::int64_t()>& time_of_first_frame) {
  Demuxer demuxer(path);
  if (!has_a_packet_for_each_frame(demuxer)) return {};
  // A frame that is shown before a key frame may be stored this many packets after it.
  constexpr std::int64_t kMostReordered = 32;
  std::vector<std::int64_t> times;
  std::vector<SeekPoint> points;
  std::optional<std::int64_t> first_key_time;
  const AvPacket packet = make_packet();
  for (std::int64_t index = 0; std::ssize(times) <= frames + kMostReordered && demuxer.read_video(*packet);
       ++index) {
    if (packet->pts == AV_NOPTS_VALUE) return {};
    if (demuxer.joints() > 0) break;
    const bool is_key = (packet->flags & AV_PKT_FLAG_KEY) != 0;
    if (is_key && !first_key_time) first_key_time = packet->pts;
    if (!first_key_time || (packet->flags & AV_PKT_FLAG_DISCARD) != 0) continue;
    times.push_back(packet->pts);
    if (is_key) points.push_back({.packets_before = index, .time = packet->pts});
  }
  std::ranges::sort(times);
  if (times.empty() || std::ranges::adjacent_find(times) != times.end()) return {};
  // Frames before the first key frame are shown only if they need nothing from before it.
  const auto first =
      times.front() < first_key_time ? std::ranges::lower_bound(times, time_of_first_frame()) : times.begin();
  for (SeekPoint point : std::views::reverse(points)) {
    const auto own = std::ranges::lower_bound(times, point.time);
    point.frames_before = own - first;
    if (point.frames_before <= 0 || point.frames_before > frames) continue;
    // An H.264 decoder holds up to 16 frames, and may withhold them after a key frame that is not a clean
    // start.
    const std::ptrdiff_t doubtful = demuxer.video().codecpar->codec_id == AV_CODEC_ID_H264 ? 16 : 1;
    point.expected_times.assign(own, own + std::min(doubtful, times.end() - own));
    return point;
  }
  return {};
}

}  // namespace pipeline
