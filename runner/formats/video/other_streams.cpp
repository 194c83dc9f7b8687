#include "runner/formats/video/other_streams.h"

#include <fmt/format.h>

#include "runner/base/text.h"

#include <algorithm>

namespace pipeline {
namespace {

// Streams are interleaved only roughly, so reading goes this many seconds past the time wanted.
constexpr int kReadAhead = 2;

std::int64_t time_of(const AVPacket& packet) {
  return packet.pts != AV_NOPTS_VALUE ? packet.pts : packet.dts;
}

bool can_hold(const AVFormatContext& file, AVCodecID codec) {
  const std::string_view name = file.oformat->name;
  // FFmpeg writes these into .mov without listing them.
  if (codec == AV_CODEC_ID_MOV_TEXT) return name == "mp4" || name == "mov";
  return avformat_query_codec(file.oformat, codec, FF_COMPLIANCE_NORMAL) == 1;
}

}  // namespace

OtherStreams::OtherStreams(const VideoOutput& output, AVFormatContext& file, Timing first, Warnings& warnings)
    : demuxer_(output.source->path), file_(file), video_unit_(output.source->stream->time_base) {
  if (output.excerpt_frames) excerpt_start_ = first.start;
  for (AVStream* stream : demuxer_.streams()) {
    if (stream->index != output.source->stream->index) add_stream(*stream, output, warnings);
    if (!routes_.contains(stream->index)) stream->discard = AVDISCARD_ALL;
  }
  has_ended_ = routes_.empty();
  if (!output.file.keep_metadata) return;
  av_check(av_dict_copy(&file.metadata, demuxer_.file().metadata, 0), "cannot copy the tags");
  // These describe the old container.
  for (const char* key : {"major_brand", "minor_version", "compatible_brands", "encoder"})
    av_dict_set(&file.metadata, key, nullptr, 0);
  copy_chapters(output.excerpt_frames
                    ? std::optional(av_rescale_q(*output.excerpt_frames, av_inv_q(output.source->frame_rate),
                                                 video_unit_))
                    : std::nullopt);
}

void OtherStreams::add_stream(const AVStream& from, const VideoOutput& output, Warnings& warnings) {
  const AVCodecParameters& coded = *from.codecpar;
  // The muxer makes the tracks for a timecode and for chapters again, from the tags and the chapters.
  if (coded.codec_tag == MKTAG('t', 'm', 'c', 'd') ||
      (coded.codec_type == AVMEDIA_TYPE_DATA && coded.codec_tag == MKTAG('t', 'e', 'x', 't')))
    return;
  const VideoSupport& container = container_for(output.file.extension);
  const bool is_audio = coded.codec_type == AVMEDIA_TYPE_AUDIO;
  const bool is_subtitle = coded.codec_type == AVMEDIA_TYPE_SUBTITLE;
  const bool is_copied = is_audio || is_subtitle
                             ? can_hold(file_, coded.codec_id)
                             : coded.codec_type == AVMEDIA_TYPE_ATTACHMENT && container.holds_attachments;
  Route route;
  if (!is_copied) {
    if (is_audio) route.converter = convert_audio(from, container.audio_codec);
    if (is_subtitle) route.converter = convert_subtitles(from, container.subtitle_codec);
    const std::string stream = fmt::format("stream {} ({})", from.index, avcodec_get_name(coded.codec_id));
    if (!route.converter && output.replaces_source) throw IoError(stream + " would be lost");
    if (!route.converter) return warnings.push_back(stream + " is left out of the output");
    warnings.push_back(fmt::format("{} is encoded again as {}, since .{} cannot hold it", stream,
                                   avcodec_get_name(route.converter->encoder().codec_id),
                                   to_lower(output.file.extension)));
  }
  route.to = allocated(avformat_new_stream(&file_, nullptr));
  av_check(is_copied ? avcodec_parameters_copy(route.to->codecpar, &coded)
                     : avcodec_parameters_from_context(route.to->codecpar, &route.converter->encoder()),
           "cannot copy a stream");
  route.to->codecpar->codec_tag = 0;
  route.to->time_base = is_copied ? from.time_base : route.converter->encoder().time_base;
  route.to->disposition = from.disposition;
  if (output.file.keep_metadata || coded.codec_type == AVMEDIA_TYPE_ATTACHMENT)
    av_dict_copy(&route.to->metadata, from.metadata, 0);
  routes_.emplace(from.index, std::move(route));
}

void OtherStreams::copy_chapters(std::optional<std::int64_t> length) {
  for (const AVChapter* from : std::span(demuxer_.file().chapters, demuxer_.file().nb_chapters)) {
    const std::int64_t shift = av_rescale_q(excerpt_start_.value_or(0), video_unit_, from->time_base);
    const std::int64_t start = std::max<std::int64_t>(from->start - shift, 0);
    const std::int64_t end =
        std::min(from->end - shift, length ? av_rescale_q(*length, video_unit_, from->time_base) : INT64_MAX);
    if (length && end <= start) continue;
    auto* chapter = static_cast<AVChapter*>(allocated(av_mallocz(sizeof(AVChapter))));
    *chapter = {from->id, from->time_base, start, end, nullptr};
    av_dict_copy(&chapter->metadata, from->metadata, 0);
    av_check(av_dynarray_add_nofree(static_cast<void*>(&file_.chapters),
                                    reinterpret_cast<int*>(&file_.nb_chapters), chapter),
             "cannot copy a chapter");
  }
}

void OtherStreams::copy_until(std::int64_t time) {
  const auto is_before = [&](const AVPacket& packet, int extra_seconds) {
    const AVRational unit = demuxer_.streams()[packet.stream_index]->time_base;
    return time == INT64_MAX || time_of(packet) == AV_NOPTS_VALUE ||
           av_compare_ts(time_of(packet) - av_rescale_q(extra_seconds, {1, 1}, unit), unit, time,
                         video_unit_) < 0;
  };
  const auto has_read_enough = [&] {
    return std::ranges::any_of(routes_, [&](const auto& each) {
      const std::deque<AvPacket>& ahead = each.second.ahead;
      return !ahead.empty() && !is_before(*ahead.back(), kReadAhead);
    });
  };
  while (true) {
    for (auto& [index, route] : routes_) {
      for (; !route.ahead.empty() && is_before(*route.ahead.front(), 0); route.ahead.pop_front())
        pass_on(route, *route.ahead.front());
    }
    if (has_ended_ || has_read_enough()) return;
    AvPacket packet = make_packet();
    has_ended_ = !demuxer_.read(*packet);
    if (const auto route = routes_.find(packet->stream_index); !has_ended_ && route != routes_.end())
      route->second.ahead.push_back(std::move(packet));
  }
}

void OtherStreams::pass_on(const Route& route, AVPacket& packet) {
  const AVStream& from = *demuxer_.streams()[packet.stream_index];
  if (excerpt_start_ && time_of(packet) != AV_NOPTS_VALUE) {
    const std::int64_t shift = av_rescale_q(*excerpt_start_, video_unit_, from.time_base);
    if (time_of(packet) + std::max<std::int64_t>(packet.duration, 1) <= shift) return;
    packet.pts = packet.dts = time_of(packet) - shift;
    if (from.codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE && packet.pts < 0) {
      packet.duration += packet.pts;
      packet.pts = packet.dts = 0;
    }
  }
  if (!route.converter) return write(route, packet, from.time_base);
  route.converter->convert(
      &packet, [&](AVPacket& result) { write(route, result, route.converter->encoder().time_base); });
}

void OtherStreams::write(const Route& route, AVPacket& packet, AVRational unit) {
  av_packet_rescale_ts(&packet, unit, route.to->time_base);
  packet.stream_index = route.to->index;
  packet.pos = -1;
  av_check(av_interleaved_write_frame(&file_, &packet), "cannot write");
}

void OtherStreams::finish(std::int64_t end) {
  copy_until(excerpt_start_ ? end : INT64_MAX);
  for (const auto& each : routes_) {
    const Route& route = each.second;
    if (route.converter)
      route.converter->convert(
          nullptr, [&](AVPacket& result) { write(route, result, route.converter->encoder().time_base); });
  }
}

}  // namespace pipeline
