#include "runner/formats/video/muxer.h"

#include <algorithm>

namespace pipeline {
namespace {

// Muxers list codecs that they then refuse, as experimental or as fit only for a related format.
bool writes_header(const VideoSupport& container, const AVStream& stream) {
  const AvMuxer trial = make_muxer(container);
  AVStream& copy = *allocated(avformat_new_stream(trial.get(), nullptr));
  av_check(avcodec_parameters_copy(copy.codecpar, stream.codecpar), "cannot copy a stream");
  copy.codecpar->codec_tag = 0;
  copy.time_base = stream.time_base;
  av_check(avio_open_dyn_buf(&trial->pb), "cannot copy a stream");
  const bool is_written = avformat_write_header(trial.get(), nullptr) >= 0;
  std::uint8_t* bytes = nullptr;
  avio_close_dyn_buf(trial->pb, &bytes);
  trial->pb = nullptr;
  av_free(bytes);
  take_logged_error();
  return is_written;
}

bool holds_pcm(std::string_view muxer, const AVCodecParameters& coded) {
  const bool names_speakers = coded.ch_layout.order != AV_CHANNEL_ORDER_UNSPEC;
  if (muxer == "mxf") return coded.sample_rate == 48'000;
  if (muxer == "mp4") return names_speakers;
  if (muxer != "matroska" || !names_speakers || coded.ch_layout.nb_channels <= 2) return true;
  // Matroska only counts the channels, and players guess the speakers.
  return coded.ch_layout.nb_channels > 8 ||
         av_channel_layout_subset(&coded.ch_layout, AV_CH_LAYOUT_7POINT1) == AV_CH_LAYOUT_7POINT1 ||
         (coded.ch_layout.nb_channels == 6 &&
          av_channel_layout_subset(&coded.ch_layout, AV_CH_LAYOUT_3POINT1) == AV_CH_LAYOUT_3POINT1);
}

}  // namespace

AvMuxer make_muxer(const VideoSupport& container) {
  AVFormatContext* file = nullptr;
  av_check(avformat_alloc_output_context2(&file, nullptr, container.muxer, ""), "cannot write");
  file->flags |= AVFMT_FLAG_BITEXACT;
  // For Y4M of more than 8 bits, and for stereo and spherical video in MP4.
  file->strict_std_compliance = FF_COMPLIANCE_UNOFFICIAL;
  const std::string_view name = container.muxer;
  if (name == "mpegts" || name == "vob") file->max_delay = 700'000;  // As the ffmpeg program has it.
  return AvMuxer(file);
}

int pcm_sample_bytes(const AVCodecParameters& coded) {
  const bool is_pcm = std::string_view(avcodec_get_name(coded.codec_id)).starts_with("pcm_");
  return is_pcm ? av_get_exact_bits_per_sample(coded.codec_id) / 8 * coded.ch_layout.nb_channels : 0;
}

bool can_hold(const VideoSupport& container, const AVStream& stream) {
  const AVCodecParameters& coded = *stream.codecpar;
  if (pcm_sample_bytes(coded) > 0 && !holds_pcm(container.muxer, coded)) return false;
  if (container.copied_codecs)
    return std::ranges::count(*container.copied_codecs, avcodec_get_name(coded.codec_id)) > 0;
  // FFmpeg writes these into .mov without listing them.
  if (coded.codec_id == AV_CODEC_ID_MOV_TEXT) return container.holds_edit_list;
  return avformat_query_codec(av_guess_format(container.muxer, nullptr, nullptr), coded.codec_id,
                              FF_COMPLIANCE_NORMAL) == 1 &&
         writes_header(container, stream);
}

}  // namespace pipeline
