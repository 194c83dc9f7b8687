#include <fmt/format.h>

#include <cmath>
#include <map>

#include "runner/base/text.h"
#include "runner/formats/video/frames.h"
#include "runner/formats/video/other_streams.h"

namespace pipeline {
namespace {

// An encoder's bytes depend on its thread count, so that is the same on every machine.
constexpr int kEncoderThreads = 16;

struct CloseOutput {
  void operator()(AVFormatContext* file) const {
    avio_closep(&file->pb);
    avformat_free_context(file);
  }
};

// 23.976 and 29.97 stand for the exact rates.
AVRational rate_of(double fps) {
  const double whole = std::round(fps * 1.001);
  const bool is_ntsc = fps != std::round(fps) && std::abs(fps - whole / 1.001) < 0.005;
  return is_ntsc ? AVRational{static_cast<int>(whole) * 1000, 1001} : av_d2q(fps, 100'000);
}

void tag_colours(AVCodecContext& encoder, const VideoOutput& output, Warnings& warnings) {
  const VideoSource* source = output.source;
  const auto matrix = static_cast<AVColorSpace>(output.storage.matrix);
  encoder.color_range = range_for(source, encoder.pix_fmt);
  encoder.colorspace = is_yuv(encoder.pix_fmt) ? matrix : AVCOL_SPC_RGB;
  if (is_yuv(encoder.pix_fmt)) encoder.chroma_sample_location = chroma_location_for(source);
  if (source == nullptr) return;
  const AVCodecParameters& coded = *source->stream->codecpar;
  // No tag stays no tag, unless the new size would make players guess another matrix.
  if (is_yuv(encoder.pix_fmt) && coded.color_space == AVCOL_SPC_UNSPECIFIED &&
      matrix_for(coded.color_space, encoder.width, encoder.height) == matrix) {
    encoder.colorspace = AVCOL_SPC_UNSPECIFIED;
  }
  encoder.color_primaries = coded.color_primaries;
  encoder.color_trc = coded.color_trc;
  if (output.file.color_space_changed && coded.color_trc != AVCOL_TRC_UNSPECIFIED) {
    warnings.emplace_back(
        "a stage changes the colour space, so the video's transfer tag may no longer be true");
  }
}

void set_quality(AVCodecContext& encoder, const VideoOptions& options) {
  const std::string name = encoder.codec->name;
  const auto set = [&](const char* key, const std::string& value) {
    return encoder.priv_data != nullptr &&
           av_opt_set(&encoder, key, value.c_str(), AV_OPT_SEARCH_CHILDREN) >= 0;
  };
  const auto set_asked = [&](const char* key, const char* other_key, const std::string& value) {
    if (!set(key, value) && !set(other_key, value))
      throw IoError(fmt::format("{} does not take {}: {}", name, key, value));
  };
  const std::map<std::string, double> default_crf{
      {"libx264", 18}, {"libx265", 20}, {"libvpx-vp9", 24}, {"libaom-av1", 24}, {"libsvtav1", 24}};
  encoder.bit_rate = 0;
  if (name == "libx265") set("x265-params", "log-level=none");
  if (name == "libvpx-vp9" || name == "libaom-av1") {
    set("row-mt", "1");
    set("cpu-used", "4");
  }
  if (name == "ffv1") encoder.level = 3;  // Slices, each with a checksum.
  if (options.crf || default_crf.contains(name))
    set_asked("crf", "cq", fmt::format("{}", options.crf ? *options.crf : default_crf.at(name)));
  if (!options.preset.empty()) set_asked("preset", "deadline", options.preset);
}

class FfmpegWriter final : public VideoWriter {
 public:
  FfmpegWriter(const VideoOutput& output, Timing first, Warnings& warnings)
      : storage_(output.storage), shift_(output.excerpt_frames ? first.start : 0) {
    capture_ffmpeg_log();
    const VideoSupport& container = container_for(output.file.extension);
    AVFormatContext* file = nullptr;
    const std::string url = "file:" + output.path;
    av_check(avformat_alloc_output_context2(&file, nullptr, container.muxer, url.c_str()), "cannot write");
    file_.reset(file);
    file->flags |= AVFMT_FLAG_BITEXACT;
    if (!storage_.notice.empty()) warnings.push_back(storage_.notice);
    open_encoder(encoder_for(container, output.options), output, warnings);
    add_stream(output);
    if (output.source != nullptr) others_.emplace(output, *file, first, warnings);
    av_check(avio_open(&file->pb, url.c_str(), AVIO_FLAG_WRITE), "cannot write");
    av_check(avformat_write_header(file, nullptr),
             fmt::format("cannot put {} into .{}", encoder_->codec->name, to_lower(output.file.extension)));
  }

  void write(const Picture& picture, Timing timing) override {
    if (picture.format.shape != storage_.format.shape)
      throw IoError("a frame is " + describe(picture.format) + ", and the video began with " +
                    describe(storage_.format));
    const AvFrame frame = make_frame();
    frame->width = encoder_->width;
    frame->height = encoder_->height;
    frame->format = encoder_->pix_fmt;
    frame->color_range = encoder_->color_range;
    frame->colorspace = encoder_->colorspace;
    frame->color_primaries = encoder_->color_primaries;
    frame->color_trc = encoder_->color_trc;
    frame->sample_aspect_ratio = encoder_->sample_aspect_ratio;
    frame->pts = timing.start - shift_;
    converter_.to_frame(picture, static_cast<AVColorSpace>(storage_.matrix), *frame);
    durations_[frame->pts] = timing.duration;
    end_ = timing.start + timing.duration;
    encode(frame.get());
    if (others_) others_->copy_until(timing.start);
  }

  void finish() override {
    encode(nullptr);
    if (others_) others_->finish(end_);
    av_check(av_write_trailer(file_.get()), "cannot write");
    av_check(avio_closep(&file_->pb), "cannot write");
  }

 private:
  void open_encoder(const AVCodec& codec, const VideoOutput& output, Warnings& warnings) {
    encoder_.reset(allocated(avcodec_alloc_context3(&codec)));
    AVCodecContext& encoder = *encoder_;
    const VideoSource* source = output.source;
    encoder.width = storage_.format.shape.width;
    encoder.height = storage_.format.shape.height;
    encoder.pix_fmt = static_cast<AVPixelFormat>(storage_.pixel_format);
    encoder.framerate = source != nullptr ? source->frame_rate : rate_of(output.options.fps);
    encoder.time_base = source != nullptr ? source->stream->time_base : av_inv_q(encoder.framerate);
    encoder.thread_count = kEncoderThreads;
    encoder.flags |= AV_CODEC_FLAG_GLOBAL_HEADER | AV_CODEC_FLAG_BITEXACT;
    if (source != nullptr) {
      encoder.sample_aspect_ratio = source->pixel_aspect;
      if (source->stream->codecpar->field_order > AV_FIELD_PROGRESSIVE)
        warnings.emplace_back(
            "the video is interlaced, and its frames are filtered and written as if it were not");
    }
    tag_colours(encoder, output, warnings);
    set_quality(encoder, output.options);
    av_check(avcodec_open2(&encoder, nullptr, nullptr), fmt::format("{} cannot start", codec.name));
  }

  void add_stream(const VideoOutput& output) {
    stream_ = allocated(avformat_new_stream(file_.get(), nullptr));
    av_check(avcodec_parameters_from_context(stream_->codecpar, encoder_.get()), "cannot write");
    stream_->time_base = encoder_->time_base;
    stream_->avg_frame_rate = encoder_->framerate;
    stream_->sample_aspect_ratio = encoder_->sample_aspect_ratio;
    if (output.source == nullptr) return;
    const AVStream& from = *output.source->stream;
    stream_->disposition = from.disposition;
    if (output.file.keep_metadata) av_dict_copy(&stream_->metadata, from.metadata, 0);
    av_dict_set(&stream_->metadata, "encoder", nullptr, 0);
    if (!output.source->is_turned) copy_side_data(from, *stream_, AV_PKT_DATA_DISPLAYMATRIX);
    for (const auto type : {AV_PKT_DATA_MASTERING_DISPLAY_METADATA, AV_PKT_DATA_CONTENT_LIGHT_LEVEL,
                            AV_PKT_DATA_STEREO3D, AV_PKT_DATA_SPHERICAL})
      copy_side_data(from, *stream_, type);
  }

  void encode(const AVFrame* frame) {
    av_check(avcodec_send_frame(encoder_.get(), frame), "cannot encode");
    while (received(avcodec_receive_packet(encoder_.get(), packet_.get()), "cannot encode")) {
      if (const auto duration = durations_.extract(packet_->pts)) packet_->duration = duration.mapped();
      av_packet_rescale_ts(packet_.get(), encoder_->time_base, stream_->time_base);
      packet_->stream_index = stream_->index;
      av_check(av_interleaved_write_frame(file_.get(), packet_.get()), "cannot write");
    }
  }

  VideoStorage storage_;
  std::int64_t shift_;
  std::int64_t end_ = 0;
  std::unique_ptr<AVFormatContext, CloseOutput> file_;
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
