#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "runner/base/text.h"
#include "runner/formats/device_forms.h"
#include "runner/formats/pixel_edits.h"
#include "runner/formats/video/frame_decoder.h"
#include "runner/formats/video/frames.h"
#include "runner/formats/video/nvdec.h"
#include "runner/formats/video/side_data.h"
#include "runner/formats/video/tags.h"

namespace pipeline {
namespace {

// As EXIF numbers it, from the signs of the display matrix.
int orientation_of(ByteView matrix) {
  std::array<std::int32_t, 9> m{};
  if (matrix.size() < sizeof m) return 1;
  std::memcpy(m.data(), matrix.data(), sizeof m);
  if (std::llabs(m[0]) >= std::llabs(m[1])) return m[0] >= 0 ? (m[4] >= 0 ? 1 : 4) : (m[4] >= 0 ? 2 : 3);
  return m[1] > 0 ? (m[3] > 0 ? 5 : 6) : (m[3] > 0 ? 8 : 7);
}

FieldOrder field_order_of(AVFieldOrder order) {
  if (order == AV_FIELD_UNKNOWN) return FieldOrder::unknown;
  if (order == AV_FIELD_PROGRESSIVE) return FieldOrder::progressive;
  // FFmpeg's muxers write TB for the top field first, whatever its name says.
  return order == AV_FIELD_TT || order == AV_FIELD_TB ? FieldOrder::top_first : FieldOrder::bottom_first;
}

// The frame without its pixels.
std::shared_ptr<const AVFrame> properties_of(const AVFrame& frame) {
  AvFrame copy = make_frame();
  av_check(av_frame_copy_props(copy.get(), &frame), "cannot copy a frame");
  return copy;
}

class FfmpegReader final : public VideoReader {
 public:
  FfmpegReader(const std::string& path, const VideoReadOptions& options,
               const std::optional<SeekPoint>& start = {})
      : options_(options),
        demuxer_(path),
        decoder_(demuxer_, options, start),
        frames_passed_(start ? start->frames_before : 0),
        has_frame_marks_(demuxer_.video().codecpar->codec_id == AV_CODEC_ID_MPEG2VIDEO) {
    AVStream& stream = demuxer_.video();
    AVCodecParameters& coded = *stream.codecpar;
    first_ = decoder_.next();
    if (!first_) throw IoError("the video has no frames");
    if (coded.format == AV_PIX_FMT_NONE || has_alpha(first_->format)) coded.format = pixel_format_of(*first_);

    AVFormatContext& file = demuxer_.file();
    source_ = {.path = path,
               .stream = &stream,
               .first_frame = properties_of(*first_),
               .frame_rate = av_guess_frame_rate(&file, &stream, nullptr),
               .pixel_aspect = av_guess_sample_aspect_ratio(&file, &stream, nullptr),
               .matrix = matrix_for(coded.color_space, coded.width, coded.height),
               .tags = tags_of(file, stream)};
    if (source_.frame_rate.num <= 0) source_.frame_rate = {25, 1};
    if (file.start_time > (demuxer_.has_running_clock() ? 0 : AV_TIME_BASE))
      source_.clock_start = av_rescale_q(file.start_time, {1, AV_TIME_BASE}, stream.time_base);
    orientation_ = options.upright ? orientation_of(display_matrix_of(source_)) : 1;
    source_.is_turned = orientation_ != 1;
    if (orientation_ >= 5 && source_.pixel_aspect.num != 0)
      source_.pixel_aspect = av_inv_q(source_.pixel_aspect);
    find_unreadable_parts();
  }

  const VideoSource& source() const override { return source_; }
  std::int64_t frames_passed() const override { return frames_passed_; }

  Contents contents() const override {
    const AVCodecParameters& coded = *source_.stream->codecpar;
    Contents found{.format = std::string(avcodec_get_name(coded.codec_id)) + " video",
                   .frames = static_cast<std::uint64_t>(expected_frames()),
                   .bits = describe_pixels(coded.format).comp[0].depth,
                   .has_alpha = has_alpha(coded.format)};
    if (demuxer_.streams().size() > 1) found.extras.insert(Extra::other_streams);
    return found;
  }

  FrameDescription description(const VideoFrame& decoded) const override {
    const AVCodecParameters& coded = *source_.stream->codecpar;
    const auto tag = [](bool is_given, const char* name) { return is_given && name != nullptr ? name : ""; };
    FrameDescription frame = description_of(decoded.picture.format);
    frame.color = {
        tag(coded.color_primaries != AVCOL_PRI_UNSPECIFIED, av_color_primaries_name(coded.color_primaries)),
        tag(coded.color_trc != AVCOL_TRC_UNSPECIFIED, av_color_transfer_name(coded.color_trc))};
    if (source_.pixel_aspect.num > 0) frame.calibration.spacing = {av_q2d(source_.pixel_aspect), 1};
    frame.calibration.interval = 1 / av_q2d(source_.frame_rate);
    frame.field_order = decoded.field_order;
    return frame;
  }

  std::optional<VideoFrame> next(HostPool& pool) override {
    AvFrame frame = first_ ? std::move(first_) : decoder_.next();
    if (!frame) return {};
    VideoFrame result{.timing = advance_time(*frame), .field_order = field_order_for(*frame)};
    if (frame->nb_side_data > 0) result.side_data = properties_of(*frame);
    result.lost = lost_;
    if (crop_as_tagged(*source_.stream, frame))
      result.lost.emplace_back("the picture is cropped as the file asks, so its hidden edges are left out");
    if (options_.keeps_first_size) keep_first_size(frame, result);

    result.picture = picture_of(frame, result.field_order, pool);
    if (orientation_ != 1) {
      decode_on_host(result.picture, pool);
      result.picture = turn_upright(result.picture, orientation_, pool);
      result.field_order = turned(result.field_order, frame->height);
    }
    return result;
  }

 private:
  Picture picture_of(AvFrame& frame, FieldOrder order, HostPool& pool) {
    if (is_on_card(*frame)) {
      Picture kept = keep_on_card(*frame, source_.matrix, order, *options_.nvdec);
      if (kept.card_planes) return kept;
    }
    bring_to_host(frame);
    return converter_.to_picture(*frame, source_.matrix, order, pool);
  }

  void find_unreadable_parts() {
    if (decoder_.undecodable_frames() > 0) {
      lost_.push_back(fmt::format("it starts between two key frames, so {} cannot be decoded",
                                  counted(decoder_.undecodable_frames(), "frame")));
    }
    if (demuxer_.has_part_of_a_packet())
      lost_.emplace_back("it starts or ends inside a packet, so it may be cut off");
    if (has_separate_alpha(*source_.stream) && !has_alpha(first_->format))
      lost_.emplace_back("its alpha cannot be decoded, so the picture is opaque");
  }

  std::int64_t expected_frames() const {
    if (source_.stream->nb_frames > 0) return source_.stream->nb_frames;
    return av_rescale_q(std::max<std::int64_t>(demuxer_.file().duration, 0), {1, AV_TIME_BASE},
                        av_inv_q(source_.frame_rate));
  }

  // Some codecs mark each frame, and with others only the container knows.
  FieldOrder field_order_for(const AVFrame& frame) {
    const FieldOrder marked = marked_field_order(frame);
    has_frame_marks_ |= has_fields(marked);
    return has_frame_marks_ ? marked : field_order_of(source_.stream->codecpar->field_order);
  }

  FieldOrder turned(FieldOrder order, int height) const {
    if (!has_fields(order) || orientation_ == 2) return order;
    if (orientation_ >= 5) return FieldOrder::mixed;
    return (order == FieldOrder::top_first) == (height % 2 == 0) ? FieldOrder::bottom_first
                                                                 : FieldOrder::top_first;
  }

  void keep_first_size(AvFrame& frame, VideoFrame& result) {
    const std::pair size{frame->width, frame->height};
    if (!first_size_) first_size_ = size;
    if (size == first_size_) return;
    result.lost.push_back(fmt::format("its size changes part way, so frames of {}x{} are scaled to {}x{}",
                                      size.first, size.second, first_size_->first, first_size_->second));
    if (has_fields(result.field_order) && size.second != first_size_->second)
      result.field_order = FieldOrder::progressive;
    bring_to_host(frame);
    frame = resized(*frame, first_size_->first, first_size_->second);
  }

  Timing advance_time(const AVFrame& frame) {
#if LIBAVUTIL_VERSION_MAJOR >= 58
    std::int64_t duration = frame.duration;
#else
    std::int64_t duration = frame.pkt_duration;
#endif
    if (duration <= 0)
      duration =
          std::max<std::int64_t>(av_rescale_q(1, av_inv_q(source_.frame_rate), source_.stream->time_base), 1);
    std::int64_t start = frame.best_effort_timestamp;
    // Encoders refuse a time that does not advance.
    if (start == AV_NOPTS_VALUE || (timing_ && start <= timing_->start))
      start = timing_ ? timing_->start + timing_->duration : 0;
    return timing_.emplace(Timing{start, duration});
  }

  VideoReadOptions options_;
  Demuxer demuxer_;
  FrameDecoder decoder_;
  std::int64_t frames_passed_;
  bool has_frame_marks_;
  AvFrame first_;  // Until it is asked for.
  VideoSource source_;
  Lost lost_;
  int orientation_ = 1;
  FrameConverter converter_;
  std::optional<std::pair<int, int>> first_size_;
  std::optional<Timing> timing_;
};

// What a file calls a key frame may only begin a gradual refresh. Any damage is met again from the start.
bool decodes_from(const std::string& path, const VideoReadOptions& options, const SeekPoint& start) {
  try {
    Demuxer demuxer(path);
    FrameDecoder decoder(demuxer, {.max_pixels = options.max_pixels, .threads = options.threads}, start);
    return std::ranges::all_of(start.expected_times, [&](std::int64_t time) {
      const AvFrame frame = decoder.next();
      return frame && frame->best_effort_timestamp == time;
    });
  } catch (const IoError&) {
    return false;
  }
}

}  // namespace

std::unique_ptr<VideoReader> open_video(const std::string& path, const VideoReadOptions& options) {
  std::optional<SeekPoint> start;
  if (options.frames_to_pass > 0 && path != kStandardStream) {
    start = find_seek_point(path, options.frames_to_pass, [&] {
      return FfmpegReader(path, {.max_pixels = options.max_pixels})
          .source()
          .first_frame->best_effort_timestamp;
    });
  }
  if (start && !decodes_from(path, options, *start)) start.reset();
  return std::make_unique<FfmpegReader>(path, options, start);
}

PixelType image_type_of(const VideoSource& source) {
  return packed_format_for(source.stream->codecpar->format, 1, 1).type;
}

}  // namespace pipeline
