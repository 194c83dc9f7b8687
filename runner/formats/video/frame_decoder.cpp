#include "runner/formats/video/frame_decoder.h"

#include <algorithm>
#include <array>
#include <utility>

#include "runner/formats/video/nal_units.h"
#include "runner/formats/video/nvdec.h"

namespace pipeline {
namespace {

constexpr std::string_view kUndecodable = "the video is damaged";

// FFmpeg's own decoders pass over that alpha.
const AVCodec* decoder_with_alpha(const AVStream& stream) {
  if (!has_separate_alpha(stream)) return nullptr;
  return avcodec_find_decoder_by_name(stream.codecpar->codec_id == AV_CODEC_ID_VP8 ? "libvpx" : "libvpx-vp9");
}

}  // namespace

bool has_separate_alpha(const AVStream& stream) {
  const AVCodecID codec = stream.codecpar->codec_id;
  return (codec == AV_CODEC_ID_VP8 || codec == AV_CODEC_ID_VP9) &&
         tag_of(stream.metadata, "alpha_mode") == "1";
}

FrameDecoder::FrameDecoder(Demuxer& demuxer, const VideoReadOptions& options,
                           const std::optional<SeekPoint>& start)
    : demuxer_(demuxer),
      max_pixels_(options.max_pixels),
      start_(start),
      decoder_(decoder_for(demuxer.video(), decoder_with_alpha(demuxer.video()))) {
  const AVCodecID codec = demuxer.video().codecpar->codec_id;
  if (!decoder_) throw IoError(std::string("FFmpeg has no decoder for ") + avcodec_get_name(codec));
  check_size(decoder_->width, decoder_->height);
  decoder_->thread_count = std::min(options.threads, 16);
  decoder_->err_recognition = AV_EF_CRCCHECK;
  if (codec == AV_CODEC_ID_H264) {
    log_.emplace(*decoder_);
  } else {
    decoder_->err_recognition |= AV_EF_EXPLODE;
  }
  // These standards fix every decoded level, so the choice of decoder does not show in the result.
  constexpr std::array kExactCodecs{AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_VP9};
  // On a card, FFmpeg drops the last row of chroma from an odd height.
  if (options.nvdec != nullptr && std::ranges::count(kExactCodecs, codec) > 0 &&
      !has_separate_alpha(demuxer.video()) && decoder_->height % 2 == 0)
    decode_on(*options.nvdec, *decoder_);
  av_check(avcodec_open2(decoder_.get(), nullptr, nullptr), "cannot decode the video");
}

AvFrame FrameDecoder::next() {
  AvFrame frame = make_frame();
  bool has_frame = false;
  do {
    has_frame = received(avcodec_receive_frame(decoder_.get(), frame.get()), kUndecodable);
    check_log();
  } while (!has_frame && send_packet());
  if (!has_frame) return {};
  if (frame->decode_error_flags != 0 || (frame->flags & AV_FRAME_FLAG_CORRUPT) != 0)
    throw IoError(std::string(kUndecodable));
  check_size(frame->width, frame->height);
  if (frame->crop_top != 0 || frame->crop_left != 0) bring_to_host(frame);
  return frame;
}

void FrameDecoder::check_size(int width, int height) const {
  if (static_cast<std::uint64_t>(width) * height > max_pixels_)
    throw IoError("a frame has more pixels than limits.pixels allows");
}

void FrameDecoder::follow_cuts(const AVPacket& packet) {
  // Frames from before a cut are named for as long as 16 of them are held, and 16 threads lag behind.
  constexpr int kPacketsToSettle = 64;
  const bool is_first = !std::exchange(has_sent_, true);
  const bool is_at_joint = std::exchange(joints_, demuxer_.joints()) != demuxer_.joints();
  const bool is_at_edit = (packet.flags & AV_PKT_FLAG_DISCARD) != 0;
  const bool is_cut =
      is_at_joint || is_at_edit || (is_first && !is_clean_start(packet, *demuxer_.video().codecpar));
  packets_to_settle_ = is_cut ? kPacketsToSettle : std::max(packets_to_settle_ - 1, 0);
}

void FrameDecoder::check_log() {
  if (!log_) return;
  if (log_->has_damage() || (log_->has_missed_reference() && packets_to_settle_ == 0))
    throw IoError(std::string(kUndecodable));
}

bool FrameDecoder::is_passed_over(const AVPacket& packet) {
  if (start_) {
    return ++packets_read_ <= start_->packets_before ||
           (packet.pts != AV_NOPTS_VALUE && packet.pts < start_->time && demuxer_.joints() == 0);
  }
  // Players show nothing of these before a key frame.
  constexpr std::array kCodecs{AV_CODEC_ID_H264,       AV_CODEC_ID_HEVC, AV_CODEC_ID_MPEG1VIDEO,
                               AV_CODEC_ID_MPEG2VIDEO, AV_CODEC_ID_VP8,  AV_CODEC_ID_VP9,
                               AV_CODEC_ID_AV1};
  has_started_ |=
      (packet.flags & AV_PKT_FLAG_KEY) != 0 || std::ranges::count(kCodecs, decoder_->codec_id) == 0;
  if (!has_started_) ++undecodable_frames_;
  return !has_started_;
}

// False once the decoder has been told of the end.
bool FrameDecoder::send_packet() {
  if (has_ended_) return false;
  do {
    has_ended_ = !demuxer_.read_video(*packet_);
  } while (!has_ended_ && is_passed_over(*packet_));
  if (has_ended_) demuxer_.check_length();
  if (!has_ended_ && has_zeroed_slice(*packet_, *demuxer_.video().codecpar))
    throw IoError(std::string(kUndecodable));
  if (log_ && !has_ended_) follow_cuts(*packet_);
  av_check(avcodec_send_packet(decoder_.get(), has_ended_ ? nullptr : packet_.get()), kUndecodable);
  return true;
}

}  // namespace pipeline
