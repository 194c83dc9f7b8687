#include "runner/formats/video/converters.h"

extern "C" {
#include <libswresample/swresample.h>
}

#include <algorithm>
#include <cstring>
#include <tuple>

#include "runner/formats/video/speakers.h"

namespace pipeline {
namespace {

class Recoder : public StreamConverter {
 public:
  const AVCodecContext& encoder() const final { return *encoder_; }

 protected:
  Recoder(const AVStream& stream, const char* codec)
      : doing_(std::string("cannot convert its ") + avcodec_get_name(stream.codecpar->codec_id) +
               " stream to " + codec),
        decoder_(decoder_for(stream)) {
    const AVCodec* encoder = avcodec_find_encoder_by_name(codec);
    if (!decoder_ || encoder == nullptr) throw IoError(doing_);
    av_check(avcodec_open2(decoder_.get(), nullptr, nullptr), doing_);
    encoder_.reset(allocated(avcodec_alloc_context3(encoder)));
    encoder_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER | AV_CODEC_FLAG_BITEXACT;
  }

  std::string doing_;
  AvCodec decoder_;
  AvCodec encoder_;
  AvPacket packet_ = make_packet();
};

AVSampleFormat sample_format_for(AVCodecID codec) {
  if (codec == AV_CODEC_ID_FLAC || codec == AV_CODEC_ID_PCM_S24LE) return AV_SAMPLE_FMT_S32;
  return codec == AV_CODEC_ID_OPUS ? AV_SAMPLE_FMT_FLT : AV_SAMPLE_FMT_FLTP;
}

class AudioConverter final : public Recoder {
 public:
  AudioConverter(const AVStream& stream, const char* codec) : Recoder(stream, codec) {
    const AVCodecID id = encoder_->codec_id;
    const AVChannelLayout speakers = speakers_of(decoder_->ch_layout);
    encoder_->ch_layout = speakers_for(id, speakers);
    mixes_channels_ = !has_all_speakers(encoder_->ch_layout, speakers);
    encoder_->sample_rate =
        id == AV_CODEC_ID_FLAC || (id == AV_CODEC_ID_AAC && decoder_->sample_rate == 44100)
            ? decoder_->sample_rate
            : 48000;
    encoder_->sample_fmt = sample_format_for(id);
    encoder_->bit_rate = std::int64_t{96'000} * encoder_->ch_layout.nb_channels;
    encoder_->time_base = {1, encoder_->sample_rate};
    // With its default, FFmpeg puts the channels of 5.0 and 6.1 in the wrong places.
    if (id == AV_CODEC_ID_OPUS && encoder_->ch_layout.nb_channels > 2)
      av_opt_set_int(encoder_->priv_data, "mapping_family", 1, 0);
    av_check(avcodec_open2(encoder_.get(), nullptr, nullptr), doing_);
    constexpr int kPcmSamples = 1920;
    frame_size_ = encoder_->frame_size > 0 ? encoder_->frame_size : kPcmSamples;
  }

  bool mixes_channels() const override { return mixes_channels_; }

  void convert(const AVPacket* packet, const PacketSink& sink) override {
    av_check(avcodec_send_packet(decoder_.get(), packet), doing_);
    for (const AvFrame frame = make_frame();
         received(avcodec_receive_frame(decoder_.get(), frame.get()), doing_);) {
      follow_form(*frame, sink);
      if (frame->best_effort_timestamp != AV_NOPTS_VALUE) {
        // Fills a gap in the timestamps with silence, so that the sound stays with the picture.
        const AVRational unit = decoder_->pkt_timebase;
        swr_next_pts(
            resampler_.get(),
            av_rescale(frame->best_effort_timestamp,
                       std::int64_t{unit.num} * frame->sample_rate * encoder_->sample_rate, unit.den));
      }
      av_check(swr_convert(resampler_.get(), nullptr, 0,
                           const_cast<const std::uint8_t**>(frame->extended_data), frame->nb_samples),
               doing_);
      // The resampler's filter holds some samples back.
      while (swr_get_delay(resampler_.get(), encoder_->sample_rate) >= 2 * frame_size_ + 256)
        encode_frame(sink, false);
    }
    if (packet != nullptr) return;
    while (resampler_ && encode_frame(sink, true)) {
    }
    encode(nullptr, sink);
  }

 private:
  using Form = std::tuple<int, int, int, std::uint64_t>;

  // A broadcast goes from stereo to 5.1 and back. What the resampler holds of the earlier form, at most two
  // frames of the encoder's, is encoded in whole frames, and the rest becomes silence.
  void follow_form(const AVFrame& frame, const PacketSink& sink) {
    AVChannelLayout speakers = speakers_of(frame.ch_layout);
    const Form form{frame.format, frame.sample_rate, speakers.nb_channels, speakers.u.mask};
    if (resampler_ && form == form_) return;
    form_ = form;
    while (resampler_ && swr_get_delay(resampler_.get(), encoder_->sample_rate) >= frame_size_ + 256)
      encode_frame(sink, false);
    SwrContext* resampler = nullptr;
    av_check(swr_alloc_set_opts2(&resampler, &encoder_->ch_layout, encoder_->sample_fmt,
                                 encoder_->sample_rate, &speakers, static_cast<AVSampleFormat>(frame.format),
                                 frame.sample_rate, 0, nullptr),
             doing_);
    resampler_.reset(resampler);
    av_opt_set_double(resampler, "async", 1, 0);
    av_opt_set_int(resampler, "first_pts", av_rescale(next_sample_, frame.sample_rate, encoder_->sample_rate),
                   0);
    av_check(swr_init(resampler), doing_);
  }

  // False when there was not enough for a whole frame.
  bool encode_frame(const PacketSink& sink, bool flushes) {
    const AvFrame frame = make_frame();
    frame->format = encoder_->sample_fmt;
    frame->nb_samples = frame_size_;
    av_check(av_channel_layout_copy(&frame->ch_layout, &encoder_->ch_layout), doing_);
    av_check(av_frame_get_buffer(frame.get(), 0), doing_);
    const std::uint8_t* nothing[64] = {};
    frame->nb_samples = av_check(swr_convert(resampler_.get(), frame->extended_data, frame->nb_samples,
                                             flushes ? nullptr : nothing, 0),
                                 doing_);
    frame->pts = next_sample_;
    next_sample_ += frame->nb_samples;
    if (frame->nb_samples > 0) encode(frame.get(), sink);
    return frame->nb_samples == frame_size_;
  }

  void encode(const AVFrame* frame, const PacketSink& sink) {
    av_check(avcodec_send_frame(encoder_.get(), frame), doing_);
    while (received(avcodec_receive_packet(encoder_.get(), packet_.get()), doing_)) sink(*packet_);
  }

  std::unique_ptr<SwrContext, FreeByAddress<swr_free>> resampler_;
  Form form_;
  std::int64_t next_sample_ = 0;
  int frame_size_ = 0;
  bool mixes_channels_ = false;
};

class SubtitleConverter final : public Recoder {
 public:
  SubtitleConverter(const AVStream& stream, const char* codec) : Recoder(stream, codec) {
    encoder_->time_base = stream.time_base;
    encoder_->subtitle_header_size = decoder_->subtitle_header_size;
    encoder_->subtitle_header =
        static_cast<std::uint8_t*>(allocated(av_mallocz(decoder_->subtitle_header_size + 1)));
    std::copy_n(decoder_->subtitle_header, decoder_->subtitle_header_size, encoder_->subtitle_header);
    av_check(avcodec_open2(encoder_.get(), nullptr, nullptr), doing_);
  }

  void convert(const AVPacket* packet, const PacketSink& sink) override {
    if (packet == nullptr) return;
    AVSubtitle subtitle{};
    const std::unique_ptr<AVSubtitle, decltype(&avsubtitle_free)> owner(&subtitle, avsubtitle_free);
    int has_text = 0;
    av_check(avcodec_decode_subtitle2(decoder_.get(), &subtitle, &has_text, const_cast<AVPacket*>(packet)),
             doing_);
    if (has_text == 0 || subtitle.num_rects == 0) return;
    av_packet_unref(packet_.get());
    av_check(av_new_packet(packet_.get(), 4096 + 16 * packet->size), doing_);
    av_shrink_packet(
        packet_.get(),
        av_check(avcodec_encode_subtitle(encoder_.get(), packet_->data, packet_->size, &subtitle), doing_));
    packet_->pts = packet_->dts = packet->pts;
    packet_->duration = packet->duration;
    sink(*packet_);
  }
};

}  // namespace

std::unique_ptr<StreamConverter> convert_audio(const AVStream& stream, const char* codec) {
  return std::make_unique<AudioConverter>(stream, codec);
}

std::unique_ptr<StreamConverter> convert_subtitles(const AVStream& stream, const char* codec) {
  const AVCodecDescriptor* descriptor = avcodec_descriptor_get(stream.codecpar->codec_id);
  if (descriptor == nullptr || (descriptor->props & AV_CODEC_PROP_TEXT_SUB) == 0) return {};
  return std::make_unique<SubtitleConverter>(stream, codec);
}

}  // namespace pipeline
