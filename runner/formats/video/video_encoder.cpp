#include "runner/formats/video/video_encoder.h"

#include <fmt/format.h>

#include <cmath>

#include "runner/formats/color_tags.h"
#include "runner/formats/video/encoder_settings.h"
#include "runner/formats/video/frames.h"
#include "runner/formats/video/side_data.h"
#include "runner/formats/video/storage.h"

namespace pipeline {
namespace {

// An encoder's bytes depend on its thread count, so that is the same on every machine.
constexpr int kEncoderThreads = 16;

// 23.976 and 29.97 stand for the exact rates.
AVRational rate_of(double fps) {
  const double whole = std::round(fps * 1.001);
  const bool is_ntsc = std::abs(fps - std::round(fps)) > 1e-6 && std::abs(fps - whole / 1.001) < 0.005;
  return is_ntsc ? AVRational{static_cast<int>(whole) * 1000, 1001} : av_d2q(fps, 100'000);
}

void set_clock(AVCodecContext& encoder, const VideoOutput& output, Warnings& warnings) {
  const VideoOptions& options = output.options;
  const VideoSource* source = output.source;
  if (source == nullptr) {
    const bool is_tagged = !options.is_fps_given && output.storage.interval > 0;
    encoder.framerate = rate_of(is_tagged ? 1 / output.storage.interval : options.fps);
    encoder.time_base = av_inv_q(encoder.framerate);
    return;
  }
  encoder.framerate = source->frame_rate;
  if (options.is_fps_given && av_cmp_q(rate_of(options.fps), source->frame_rate) != 0) {
    warnings.push_back(
        fmt::format("`fps` is for videos made from images; this one keeps its {:.5g} frames a second",
                    av_q2d(source->frame_rate)));
  }
  const AVRational unit = source->stream->time_base;
  constexpr int kFinestMpeg4Unit = 65535;
  const bool counts_frames = container_for(output.file.extension).clock != VideoClock::timestamps ||
                             encoder.codec_id == AV_CODEC_ID_MPEG1VIDEO ||
                             encoder.codec_id == AV_CODEC_ID_MPEG2VIDEO ||
                             (encoder.codec_id == AV_CODEC_ID_MPEG4 && unit.den > kFinestMpeg4Unit);
  encoder.time_base = counts_frames ? av_inv_q(encoder.framerate) : unit;
}

void tag_colours(AVCodecContext& encoder, const VideoOutput& output, Warnings& warnings) {
  const VideoSource* source = output.source;
  const auto matrix = static_cast<AVColorSpace>(output.storage.matrix);
  encoder.color_range = range_for(source, encoder.pix_fmt);
  encoder.colorspace = is_yuv(encoder.pix_fmt) ? matrix : AVCOL_SPC_RGB;
  if (is_yuv(encoder.pix_fmt)) encoder.chroma_sample_location = chroma_location_for(source, encoder.codec_id);
  if (is_converted(output.file)) {
    const ColorCodes codes = codes_of(output.file.color);
    encoder.color_primaries = static_cast<AVColorPrimaries>(codes.primaries);
    encoder.color_trc = static_cast<AVColorTransferCharacteristic>(codes.transfer);
    return;
  }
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

void tag_fields(AVCodecContext& encoder, const VideoOutput& output, Warnings& warnings) {
  const FieldOrder order = output.storage.field_order;
  if (order == FieldOrder::mixed || (has_fields(order) && output.file.is_filtered)) {
    warnings.emplace_back(
        "the video is interlaced, and the stages take its two fields for one picture; put `deinterlace` "
        "first");
  }
  if (!has_fields(order)) {
    if (order != FieldOrder::unknown) encoder.field_order = AV_FIELD_PROGRESSIVE;
    return;
  }
  encoder.field_order = order == FieldOrder::top_first ? AV_FIELD_TT : AV_FIELD_BB;
  const AVCodecID id = encoder.codec_id;
  const bool codes_fields =
      id == AV_CODEC_ID_H264 || id == AV_CODEC_ID_MPEG2VIDEO || id == AV_CODEC_ID_PRORES;
  if (codes_fields && encoder.height % 4 == 0)
    encoder.flags |= AV_CODEC_FLAG_INTERLACED_DCT | AV_CODEC_FLAG_INTERLACED_ME;
}

}  // namespace

AvCodec open_encoder(const VideoOutput& output, const AVOutputFormat& muxer, Warnings& warnings) {
  const VideoSupport& container = container_for(output.file.extension);
  const AVCodec& codec = encoder_for(container, output.options);
  AvCodec owner(allocated(avcodec_alloc_context3(&codec)));
  AVCodecContext& encoder = *owner;
  const VideoStorage& storage = output.storage;
  encoder.width = storage.format.shape.width;
  encoder.height = storage.format.shape.height;
  encoder.pix_fmt = static_cast<AVPixelFormat>(storage.pixel_format);
  encoder.thread_count = kEncoderThreads;
  // These split a frame among their threads, and refuse more of those than they can use.
  if (codec.id == AV_CODEC_ID_WMV2 || codec.id == AV_CODEC_ID_H263) encoder.thread_count = 1;
  encoder.flags |= AV_CODEC_FLAG_BITEXACT;
  if ((muxer.flags & AVFMT_GLOBALHEADER) != 0) encoder.flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  const bool keeps_aspect =
      output.source != nullptr && storage.pixel_aspect == av_q2d(output.source->pixel_aspect);
  constexpr int kLargestAspectTerm = 65535;
  encoder.sample_aspect_ratio =
      keeps_aspect ? output.source->pixel_aspect : av_d2q(storage.pixel_aspect, kLargestAspectTerm);
  set_clock(encoder, output, warnings);
  tag_colours(encoder, output, warnings);
  tag_fields(encoder, output, warnings);
  if (output.source != nullptr) copy_side_data(output, encoder);
  configure_encoder(encoder, container.is_compressed ? output.options : VideoOptions());
  av_check(avcodec_open2(&encoder, nullptr, nullptr), fmt::format("{} cannot start", codec.name));
  return owner;
}

bool needs_color_tags(const AVCodecParameters& coded) {
  const AVColorSpace guess = matrix_for(AVCOL_SPC_UNSPECIFIED, coded.width, coded.height);
  const AVColorSpace matrix = matrix_for(coded.color_space, coded.width, coded.height);
  return (matrix == AVCOL_SPC_BT470BG ? AVCOL_SPC_SMPTE170M : matrix) != guess ||
         coded.color_primaries >= AVCOL_PRI_BT2020 || coded.color_trc >= AVCOL_TRC_SMPTE2084;
}

}  // namespace pipeline
