#include <algorithm>
#include <array>
#include <cstring>

#include "runner/formats/device_forms.h"
#include "runner/formats/pixel_edits.h"
#include "runner/formats/video/demuxer.h"
#include "runner/formats/video/frames.h"

extern "C" {
#include <libavutil/hwcontext.h>
}

namespace pipeline {
namespace {

constexpr std::string_view kUndecodable = "the video is damaged";

// As EXIF numbers it, from the signs of the display matrix.
int orientation_of(const AVStream& stream) {
  const auto data = side_data_of(stream, AV_PKT_DATA_DISPLAYMATRIX);
  std::array<std::int32_t, 9> m{};
  if (data.size() < sizeof m) return 1;
  std::memcpy(m.data(), data.data(), sizeof m);
  if (std::llabs(m[0]) >= std::llabs(m[1])) return m[0] >= 0 ? (m[4] >= 0 ? 1 : 4) : (m[4] >= 0 ? 2 : 3);
  return m[1] > 0 ? (m[3] > 0 ? 5 : 6) : (m[3] > 0 ? 8 : 7);
}

class FfmpegReader final : public VideoReader {
 public:
  FfmpegReader(const std::string& path, const VideoReadOptions& options) : demuxer_(path) {
    const auto streams = demuxer_.streams();
    const auto found = std::ranges::find_if(streams, [](const AVStream* each) {
      return each->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
             (each->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0;
    });
    if (found == streams.end()) throw IoError("the file holds no video");
    AVStream* stream = *found;
    const AVCodecParameters& coded = *stream->codecpar;
    if (static_cast<std::uint64_t>(coded.width) * coded.height > options.max_pixels)
      throw IoError("a frame has more pixels than limits.pixels allows");
    describe_pixels(coded.format);

    orientation_ = options.upright ? orientation_of(*stream) : 1;
    source_ = {path,
               stream,
               av_guess_frame_rate(&demuxer_.file(), stream, nullptr),
               av_guess_sample_aspect_ratio(&demuxer_.file(), stream, nullptr),
               matrix_for(coded.color_space, coded.width, coded.height),
               orientation_ != 1};
    if (source_.frame_rate.num <= 0) source_.frame_rate = {25, 1};
    if (orientation_ >= 5 && source_.pixel_aspect.num != 0)
      source_.pixel_aspect = av_inv_q(source_.pixel_aspect);

    decoder_ = decoder_for(*stream);
    if (!decoder_)
      throw IoError(std::string("FFmpeg has no decoder for ") + avcodec_get_name(coded.codec_id));
    decoder_->thread_count = std::min(options.threads, 16);
    decoder_->err_recognition = AV_EF_CRCCHECK | AV_EF_EXPLODE;
    // These standards fix every decoded level, so the choice of decoder does not show in the result.
    constexpr std::array kExactCodecs{AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_VP9};
    if (options.nvdec_device && std::ranges::count(kExactCodecs, coded.codec_id) > 0)
      av_hwdevice_ctx_create(&decoder_->hw_device_ctx, AV_HWDEVICE_TYPE_CUDA,
                             std::to_string(*options.nvdec_device).c_str(), nullptr, 0);
    av_check(avcodec_open2(decoder_.get(), nullptr, nullptr), "cannot decode the video");
  }

  const VideoSource& source() const override { return source_; }

  Contents contents() const override {
    const AVCodecParameters& coded = *source_.stream->codecpar;
    Contents found{.format = std::string(avcodec_get_name(coded.codec_id)) + " video",
                   .frames = static_cast<std::uint64_t>(expected_frames()),
                   .bits = describe_pixels(coded.format).comp[0].depth,
                   .has_alpha = has_alpha(coded.format)};
    if (demuxer_.streams().size() > 1) found.extras.insert(Extra::other_streams);
    return found;
  }

  FrameDescription description(const ImageFormat& format) const override {
    const AVCodecParameters& coded = *source_.stream->codecpar;
    const auto tag = [](bool is_given, const char* name) { return is_given && name != nullptr ? name : ""; };
    FrameDescription frame = description_of(format);
    frame.color = {
        tag(coded.color_primaries != AVCOL_PRI_UNSPECIFIED, av_color_primaries_name(coded.color_primaries)),
        tag(coded.color_trc != AVCOL_TRC_UNSPECIFIED, av_color_transfer_name(coded.color_trc))};
    if (source_.pixel_aspect.num > 0) frame.calibration.spacing = {av_q2d(source_.pixel_aspect), 1};
    frame.calibration.interval = 1 / av_q2d(source_.frame_rate);
    return frame;
  }

  std::optional<VideoFrame> next(HostPool& pool) override {
    while (!received(avcodec_receive_frame(decoder_.get(), frame_.get()), kUndecodable)) {
      if (!send_packet()) return {};
    }
    if (frame_->decode_error_flags != 0 || (frame_->flags & AV_FRAME_FLAG_CORRUPT) != 0)
      throw IoError(std::string(kUndecodable));
    advance_time();
    if (frame_->hw_frames_ctx != nullptr) {
      AvFrame on_host = make_frame();
      av_check(av_hwframe_transfer_data(on_host.get(), frame_.get(), 0), "NVDEC failed");
      av_check(av_frame_copy_props(on_host.get(), frame_.get()), "NVDEC failed");
      frame_ = std::move(on_host);
    }
    Picture picture = converter_.to_picture(*frame_, source_.matrix, pool);
    if (orientation_ != 1) {
      decode_on_host(picture, pool);
      picture = turn_upright(picture, orientation_, pool);
    }
    return VideoFrame{std::move(picture), *timing_};
  }

 private:
  std::int64_t expected_frames() const {
    if (source_.stream->nb_frames > 0) return source_.stream->nb_frames;
    return av_rescale_q(std::max<std::int64_t>(demuxer_.file().duration, 0), {1, AV_TIME_BASE},
                        av_inv_q(source_.frame_rate));
  }

  // False once the decoder has been told of the end.
  bool send_packet() {
    if (has_ended_) return false;
    do {
      has_ended_ = !demuxer_.read(*packet_);
    } while (!has_ended_ && (packet_->stream_index != source_.stream->index || packet_->size == 0));
    if (has_ended_) demuxer_.check_length();
    av_check(avcodec_send_packet(decoder_.get(), has_ended_ ? nullptr : packet_.get()), kUndecodable);
    return true;
  }

  void advance_time() {
#if LIBAVUTIL_VERSION_MAJOR >= 58
    std::int64_t duration = frame_->duration;
#else
    std::int64_t duration = frame_->pkt_duration;
#endif
    if (duration <= 0)
      duration =
          std::max<std::int64_t>(av_rescale_q(1, av_inv_q(source_.frame_rate), source_.stream->time_base), 1);
    std::int64_t start = frame_->best_effort_timestamp;
    // Encoders refuse a time that does not advance.
    if (start == AV_NOPTS_VALUE || (timing_ && start <= timing_->start))
      start = timing_ ? timing_->start + timing_->duration : 0;
    timing_ = {start, duration};
  }

  Demuxer demuxer_;
  VideoSource source_;
  int orientation_ = 1;
  AvCodec decoder_;
  AvPacket packet_ = make_packet();
  AvFrame frame_ = make_frame();
  FrameConverter converter_;
  std::optional<Timing> timing_;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<VideoReader> open_video(const std::string& path, const VideoReadOptions& options) {
  return std::make_unique<FfmpegReader>(path, options);
}

PixelType image_type_of(const VideoSource& source) {
  return packed_format_for(source.stream->codecpar->format, 1, 1).type;
}

}  // namespace pipeline
