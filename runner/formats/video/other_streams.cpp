#include "runner/formats/video/other_streams.h"

#include <fmt/format.h>

#include <algorithm>

#include "runner/base/text.h"
#include "runner/formats/video/tags.h"

namespace pipeline {
namespace {

// Streams are interleaved only roughly, so reading goes this many seconds past the time wanted.
constexpr int kReadAhead = 2;

// Blu-ray's form of a transport stream has no number for these.
bool is_for_broadcast(const AVStream* stream) {
  const AVCodecID codec = stream->codecpar->codec_id;
  return codec == AV_CODEC_ID_AAC || codec == AV_CODEC_ID_AAC_LATM || codec == AV_CODEC_ID_MP2 ||
         codec == AV_CODEC_ID_MP3 || codec == AV_CODEC_ID_OPUS;
}

}  // namespace

OtherStreams::OtherStreams(const VideoOutput& output, AVFormatContext& file, std::int64_t origin,
                           Warnings& warnings)
    : demuxer_(output.source->path),
      file_(file),
      video_unit_(output.source->stream->time_base),
      container_(container_for(output.file.extension)),
      origin_(origin),
      is_excerpt_(output.excerpt.has_value()) {
  if (output.excerpt && output.excerpt->frames)
    length_ = av_rescale_q(*output.excerpt->frames, av_inv_q(output.source->frame_rate), video_unit_);
  for (AVStream* stream : demuxer_.streams()) {
    const bool is_video = stream == &demuxer_.video();
    if (!is_video) add_stream(*stream, output, warnings);
    // The video shows where such a clock jumps.
    if (!routes_.contains(stream->index) && !(is_video && demuxer_.has_running_clock()))
      stream->discard = AVDISCARD_ALL;
  }
  has_ended_ = routes_.empty();
  if (container_.is_bluray &&
      std::ranges::none_of(std::span(file.streams, file.nb_streams), is_for_broadcast))
    av_opt_set_int(file.priv_data, "mpegts_m2ts_mode", 1, 0);
  if (output.file.keep_metadata) copy_chapters();
}

void OtherStreams::add_stream(const AVStream& from, const VideoOutput& output, Warnings& warnings) {
  const AVCodecParameters& coded = *from.codecpar;
  // The muxer makes the tracks for a timecode and for chapters again, from the tags and the chapters.
  if (coded.codec_tag == MKTAG('t', 'm', 'c', 'd') ||
      (coded.codec_type == AVMEDIA_TYPE_DATA && coded.codec_tag == MKTAG('t', 'e', 'x', 't')))
    return;
  // A broadcast announces sound that it does not always send.
  const bool is_audio =
      coded.codec_type == AVMEDIA_TYPE_AUDIO && coded.ch_layout.nb_channels > 0 && coded.sample_rate > 0;
  const bool is_subtitle = coded.codec_type == AVMEDIA_TYPE_SUBTITLE;
  const bool is_copied = is_audio || is_subtitle
                             ? can_hold(container_, from)
                             : coded.codec_type == AVMEDIA_TYPE_ATTACHMENT && container_.holds_attachments;
  Route route;
  if (!is_copied) {
    if (is_audio && container_.audio_codec != nullptr)
      route.converter = convert_audio(from, container_.audio_codec);
    if (is_subtitle && container_.subtitle_codec != nullptr)
      route.converter = convert_subtitles(from, container_.subtitle_codec);
    const std::string stream = fmt::format("stream {} ({})", from.index, avcodec_get_name(coded.codec_id));
    if (!route.converter)
      return report_losses({stream + " is left out of the output"}, output.file, warnings);
    const AVCodecContext& encoder = route.converter->encoder();
    warnings.push_back(fmt::format("{} is encoded again as {}, since .{} cannot hold it", stream,
                                   avcodec_get_name(encoder.codec_id), to_lower(output.file.extension)));
    if (route.converter->mixes_channels()) {
      report_losses({fmt::format("{} has no place for some speakers of {}, which are mixed into the others",
                                 avcodec_get_name(encoder.codec_id), stream)},
                    output.file, warnings);
    }
  }
  route.to = allocated(avformat_new_stream(&file_, nullptr));
  av_check(is_copied ? avcodec_parameters_copy(route.to->codecpar, &coded)
                     : avcodec_parameters_from_context(route.to->codecpar, &route.converter->encoder()),
           "cannot copy a stream");
  route.to->codecpar->codec_tag = 0;
  route.to->time_base = is_copied ? from.time_base : route.converter->encoder().time_base;
  route.to->disposition = from.disposition;
  if (output.file.keep_metadata || coded.codec_type == AVMEDIA_TYPE_ATTACHMENT) copy_tags(from, *route.to);
  routes_.emplace(from.index, std::move(route));
}

void OtherStreams::copy_chapters() {
  for (const AVChapter* from : std::span(demuxer_.file().chapters, demuxer_.file().nb_chapters)) {
    const std::int64_t shift = av_rescale_q(origin_, video_unit_, from->time_base);
    const std::int64_t start = std::max<std::int64_t>(from->start - shift, 0);
    const std::int64_t end = std::min(
        from->end - shift, length_ ? av_rescale_q(*length_, video_unit_, from->time_base) : INT64_MAX);
    if (end < start || (is_excerpt_ && end == start)) continue;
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

void OtherStreams::pass_on(Route& route, AVPacket& packet) {
  const AVRational unit = demuxer_.streams()[packet.stream_index]->time_base;
  const bool is_timed = time_of(packet) != AV_NOPTS_VALUE;
  if (is_timed) packet.pts = packet.dts = time_of(packet) - av_rescale_q(origin_, video_unit_, unit);
  if (is_timed && route.converter && route.to->codecpar->codec_type == AVMEDIA_TYPE_AUDIO) {
    // Its decoder needs what comes just before the start.
    if (packet.pts + packet.duration < -av_rescale_q(1, {1, 2}, unit)) return;
  } else if (is_timed && !cut_to_fit(packet)) {
    return;
  }
  if (!route.converter) {
    watch_aac_form(route, packet);
    return write(route, packet, unit);
  }
  route.converter->convert(
      &packet, [&](AVPacket& result) { write(route, result, route.converter->encoder().time_base); });
}

// In a transport stream each AAC packet tells its rate and channels. Other containers tell them once.
void OtherStreams::watch_aac_form(Route& route, const AVPacket& packet) {
  constexpr std::uint64_t kSync = 0xfff0'0000;
  constexpr std::uint64_t kFormBits = 0x0000'fdc0;
  if (route.to->codecpar->codec_id != AV_CODEC_ID_AAC || packet.size < 4 || !lost_.empty() ||
      (file_.oformat->flags & AVFMT_GLOBALHEADER) == 0)
    return;
  const std::uint64_t header = load_number(packet.data, 4, ByteOrder::big);
  if ((header & kSync) != kSync) return;
  if (route.aac_form && route.aac_form != (header & kFormBits)) {
    lost_.push_back(
        fmt::format("stream {} (aac) changes its rate or channels part way, and its copy plays wrongly "
                    "from there on; a .ts or .webm output keeps it",
                    packet.stream_index));
  }
  route.aac_form = header & kFormBits;
}

// Returns whether any of it is to be heard or seen.
bool OtherStreams::cut_to_fit(AVPacket& packet) const {
  const AVStream& from = *demuxer_.streams()[packet.stream_index];
  const std::int64_t end = packet.pts + std::max<std::int64_t>(packet.duration, 1);
  // An edit list hides what lies before 0. Without one, only the packet that primes the decoder may.
  const bool hides_start = container_.holds_edit_list && !is_excerpt_;
  if (!hides_start && (end < 0 || (end == 0 && is_excerpt_))) return false;
  if (packet.pts > 0 && (packet.flags & AV_PKT_FLAG_DISCARD) != 0) return false;

  if (const int bytes = pcm_sample_bytes(*from.codecpar); bytes > 0 && !hides_start) {
    const AVRational sample{1, from.codecpar->sample_rate};
    const auto samples_before = [&](std::int64_t time) {
      return static_cast<int>(std::clamp<std::int64_t>(
          av_rescale_q(time - packet.pts, from.time_base, sample), 0, packet.size / bytes));
    };
    const int first = samples_before(0);
    const int last = end_ ? samples_before(av_rescale_q(*end_ - origin_, video_unit_, from.time_base))
                          : packet.size / bytes;
    packet.data += std::ptrdiff_t{first} * bytes;
    packet.size = (last - first) * bytes;
    packet.pts = packet.dts = std::max<std::int64_t>(packet.pts, 0);
    packet.duration = av_rescale_q(last - first, sample, from.time_base);
    return last > first;
  }
  if (from.codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE && packet.pts < 0) {
    packet.duration += packet.pts;
    packet.pts = packet.dts = 0;
    return end > 0;
  }
  return packet.pts >= 0 || container_.clock == VideoClock::timestamps;
}

void OtherStreams::write(Route& route, AVPacket& packet, AVRational unit) {
  av_packet_rescale_ts(&packet, unit, route.to->time_base);
  // Where recordings are joined, the sound of one may outlast its picture.
  if (demuxer_.joints() > 0 && packet.dts != AV_NOPTS_VALUE && packet.dts <= route.last_time) return;
  route.last_time = std::max(route.last_time, packet.dts);
  packet.stream_index = route.to->index;
  packet.pos = -1;
  av_check(av_interleaved_write_frame(&file_, &packet), "cannot write");
}

Lost OtherStreams::finish(std::int64_t end) {
  if (length_) end_ = end;
  copy_until(end_.value_or(INT64_MAX));
  for (auto& each : routes_) {
    Route& route = each.second;
    if (route.converter)
      route.converter->convert(
          nullptr, [&](AVPacket& result) { write(route, result, route.converter->encoder().time_base); });
  }
  return lost_;
}

}  // namespace pipeline
