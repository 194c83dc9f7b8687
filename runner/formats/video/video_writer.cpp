#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>

#include "runner/base/text.h"
#include "runner/formats/video/frames.h"
#include "runner/formats/video/other_streams.h"
#include "runner/formats/video/side_data.h"
#include "runner/formats/video/tags.h"
#include "runner/formats/video/video_encoder.h"

namespace pipeline {
namespace {

void check_write(int result) {
  if (result == AVERROR(EPIPE)) throw IoError("the program that reads it has stopped reading");
  av_check(result, "cannot write");
}

// All that a video says beside its frames and its other streams.
std::set<std::string> statements_of(const VideoSource& video) {
  std::set<std::string> names = side_data_names(video);
  names.merge(names_of(video.tags));
  return names;
}

class FfmpegWriter final : public VideoWriter {
 public:
  FfmpegWriter(const VideoOutput& output, Timing first, Warnings& warnings)
      : output_(output), container_(container_for(output.file.extension)), origin_(origin_for(first)) {
    capture_ffmpeg_log();
    file_ = make_muxer(container_);
    report_losses(output.storage.lost, output.file, warnings);
    if (!output.storage.notice.empty()) warnings.push_back(output.storage.notice);
    encoder_ = open_encoder(output, *file_->oformat, warnings);
    source_unit_ = output.source != nullptr ? output.source->stream->time_base : encoder_->time_base;
    add_stream();
    if (output.source != nullptr) report_new_codec(warnings);
    if (output.source != nullptr && output.source->path != kStandardStream)
      others_.emplace(output, *file_, origin_, warnings);

    const bool is_pipe = output.path == kStandardStream;
    const std::string url = is_pipe ? "pipe:1" : "file:" + output.path;
    if (is_pipe) file_->flush_packets = 1;
    av_freep(static_cast<void*>(&file_->url));
    file_->url = allocated(av_strdup(url.c_str()));
    check_write(avio_open(&file_->pb, url.c_str(), AVIO_FLAG_WRITE));
    const int result = avformat_write_header(file_.get(), nullptr);
    if (file_->pb->error < 0) check_write(file_->pb->error);
    av_check(result,
             fmt::format("cannot put {} into .{}", encoder_->codec->name, to_lower(output.file.extension)));
  }

  void write(const Picture& picture, Timing timing, const AVFrame* side_data) override {
    const VideoStorage& storage = output_.storage;
    if (picture.format.shape != storage.format.shape)
      throw IoError("a frame is " + describe(picture.format) + ", and the video began with " +
                    describe(storage.format));
    const AvFrame frame = make_frame();
    frame->width = encoder_->width;
    frame->height = encoder_->height;
    frame->format = encoder_->pix_fmt;
    frame->color_range = encoder_->color_range;
    frame->colorspace = encoder_->colorspace;
    frame->color_primaries = encoder_->color_primaries;
    frame->color_trc = encoder_->color_trc;
    frame->sample_aspect_ratio = encoder_->sample_aspect_ratio;
    frame->quality = encoder_->global_quality;
    mark_field_order(*frame, storage.field_order);
    frame->pts = advance_time(timing);
    converter_.to_frame(picture, static_cast<AVColorSpace>(storage.matrix), *frame);
    if (side_data != nullptr) copy_side_data(output_, *side_data, *frame);
    encode(frame.get());
    if (others_) others_->copy_until(timing.start);
  }

  void finish(Warnings& warnings) override {
    encode(nullptr);
    if (others_) report_losses(others_->finish(end_), output_.file, warnings);
    check_write(av_write_trailer(file_.get()));
    check_write(avio_closep(&file_->pb));
    if (has_moved_frames_) {
      report_losses(
          {fmt::format("its frames come at uneven times, and are written at an even {:.5g} a second",
                       av_q2d(encoder_->framerate))},
          output_.file, warnings);
    }
    if (output_.source != nullptr) report_missing_statements(warnings);
  }

 private:
  // The time in the source that becomes 0.
  std::int64_t origin_for(Timing first) const {
    if (output_.source == nullptr) return 0;
    if (output_.excerpt || container_.clock != VideoClock::timestamps) return first.start;
    return std::min(output_.source->clock_start, std::max<std::int64_t>(first.start, 0));
  }

  std::int64_t advance_time(Timing timing) {
    const AVRational unit = encoder_->time_base;
    const std::int64_t wanted = av_rescale_q(timing.start - origin_, source_unit_, unit);
    std::int64_t time = last_time_ ? std::max(wanted, *last_time_ + 1) : wanted;
    if (container_.clock == VideoClock::even_frames) time = last_time_.value_or(-1) + 1;
    has_moved_frames_ |= std::abs(time - wanted) > 1;
    last_time_ = time;
    durations_[time] = std::max<std::int64_t>(av_rescale_q(timing.duration, source_unit_, unit), 1);
    end_ = timing.start + timing.duration;
    return time;
  }

  void add_stream() {
    stream_ = allocated(avformat_new_stream(file_.get(), nullptr));
    check_write(avcodec_parameters_from_context(stream_->codecpar, encoder_.get()));
    // Apple's players refuse FFmpeg's default, `hev1`.
    if (encoder_->codec_id == AV_CODEC_ID_HEVC && container_.holds_edit_list)
      stream_->codecpar->codec_tag = MKTAG('h', 'v', 'c', '1');
    // The MXF muxer needs the profile, which FFmpeg 5.1's prores_ks keeps to itself.
    std::int64_t profile = 0;
    if (encoder_->codec_id == AV_CODEC_ID_PRORES &&
        av_opt_get_int(encoder_->priv_data, "profile", 0, &profile) >= 0)
      stream_->codecpar->profile = static_cast<int>(profile);
    stream_->time_base = encoder_->time_base;
    stream_->avg_frame_rate = encoder_->framerate;
    stream_->sample_aspect_ratio = encoder_->sample_aspect_ratio;
    if (output_.source == nullptr) return;
    stream_->disposition = output_.source->stream->disposition;
    if (output_.file.keep_metadata) copy_tags(output_, *file_, *stream_);
    copy_side_data(output_, *stream_);
  }

  // A file with the input's name passes for the same kind of file.
  void report_new_codec(Warnings& warnings) const {
    const AVCodecDescriptor& before = *avcodec_descriptor_get(output_.source->stream->codecpar->codec_id);
    if (!output_.options.codec.empty() || output_.file.is_renamed || before.id == encoder_->codec_id ||
        !container_.is_compressed)
      return;
    const std::string change = fmt::format("its {} video becomes {} under the same name (`codec` chooses)",
                                           before.name, avcodec_get_name(encoder_->codec_id));
    const bool is_master =
        (before.props & AV_CODEC_PROP_INTRA_ONLY) != 0 || (before.props & AV_CODEC_PROP_LOSSY) == 0;
    report_losses({change}, is_master ? output_.file : WriteOptions(), warnings);
  }

  // What a container and a codec hold varies with FFmpeg's release, and it drops the rest without a word. So
  // the finished file is asked.
  void report_missing_statements(Warnings& warnings) const {
    constexpr const char* kColorTags = "colour tags";
    Contents missing{.unknown_tags = statements_of(*output_.source)};
    std::set<std::string>& names = missing.unknown_tags;
    if (output_.excerpt && file_->nb_chapters == 0) names.erase("chapters");
    if (needs_color_tags(*stream_->codecpar)) names.insert(kColorTags);
    if (!names.empty() && container_.is_compressed) {
      const auto written = open_video(output_.path, {.max_pixels = UINT64_MAX});
      for (const std::string& name : statements_of(written->source())) names.erase(name);
      if (needs_color_tags(*written->source().stream->codecpar)) names.erase(kColorTags);
    }
    const Capacity capacity{.format = std::string(format_with_extension(output_.file.extension)->title)};
    report_losses(find_losses(missing, capacity, output_.file), output_.file, warnings);
  }

  void encode(const AVFrame* frame) {
    av_check(avcodec_send_frame(encoder_.get(), frame), "cannot encode");
    while (received(avcodec_receive_packet(encoder_.get(), packet_.get()), "cannot encode")) {
      if (const auto duration = durations_.extract(packet_->pts)) packet_->duration = duration.mapped();
      av_packet_rescale_ts(packet_.get(), encoder_->time_base, stream_->time_base);
      packet_->stream_index = stream_->index;
      check_write(av_interleaved_write_frame(file_.get(), packet_.get()));
    }
  }

  VideoOutput output_;
  const VideoSupport& container_;
  std::int64_t origin_;
  AVRational source_unit_{};
  std::int64_t end_ = 0;
  std::optional<std::int64_t> last_time_;  // In the encoder's units.
  bool has_moved_frames_ = false;
  AvMuxer file_;
  AvCodec encoder_;
  AVStream* stream_ = nullptr;
  std::optional<OtherStreams> others_;
  FrameConverter converter_;
  AvPacket packet_ = make_packet();
  std::map<std::int64_t, std::int64_t> durations_;  // Of the frames inside the encoder, which drops them.
};

}  // namespace

std::unique_ptr<VideoWriter> create_video(const VideoOutput& output, Timing first, Warnings& warnings) {
  return std::make_unique<FfmpegWriter>(output, first, warnings);
}

}  // namespace pipeline
