#include "runner/formats/video/converters.h"

extern "C" {
#include <libswresample/swresample.h>
}

#include <algorithm>
#include <cstring>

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

class AudioConverter final : public Recoder {
 public:
  AudioConverter(const AVStream& stream, const char* codec) : Recoder(stream, codec) {
    const AVCodecID id = encoder_->codec_id;
    const int channels = decoder_->ch_layout.nb_channels;
    av_channel_layout_default(&encoder_->ch_layout, channels);
    encoder_->sample_rate =
        id == AV_CODEC_ID_FLAC || (id == AV_CODEC_ID_AAC && decoder_->sample_rate == 44100)
            ? decoder_->sample_rate
            : 48000;
    encoder_->sample_fmt = id == AV_CODEC_ID_AAC
                               ? AV_SAMPLE_FMT_FLTP
                               : (id == AV_CODEC_ID_FLAC ? AV_SAMPLE_FMT_S32 : AV_SAMPLE_FMT_FLT);
    encoder_->bit_rate = std::int64_t{96'000} * channels;
    encoder_->time_base = {1, encoder_->sample_rate};
    av_check(avcodec_open2(encoder_.get(), nullptr, nullptr), doing_);
  }

  void convert(const AVPacket* packet, const PacketSink& sink) override {
    av_check(avcodec_send_packet(decoder_.get(), packet), doing_);
    for (const AvFrame frame = make_frame();
         received(avcodec_receive_frame(decoder_.get(), frame.get()), doing_);) {
      if (!resampler_) start_resampler(*frame);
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
      while (swr_get_delay(resampler_.get(), encoder_->sample_rate) >= 2 * encoder_->frame_size + 256)
        encode_frame(sink, false);
    }
    if (packet != nullptr) return;
    while (resampler_ && encode_frame(sink, true)) {
    }
    encode(nullptr, sink);
  }

 private:
  void start_resampler(const AVFrame& first) {
    AVChannelLayout layout = first.ch_layout;
    // The encoder's layout has the same channels, whatever they are called.
    if (layout.nb_channels == encoder_->ch_layout.nb_channels) layout = encoder_->ch_layout;
    SwrContext* resampler = nullptr;
    av_check(swr_alloc_set_opts2(&resampler, &encoder_->ch_layout, encoder_->sample_fmt,
                                 encoder_->sample_rate, &layout, static_cast<AVSampleFormat>(first.format),
                                 first.sample_rate, 0, nullptr),
             doing_);
    resampler_.reset(resampler);
    av_opt_set_double(resampler, "async", 1, 0);
    av_check(swr_init(resampler), doing_);
    if (first.best_effort_timestamp != AV_NOPTS_VALUE)
      next_sample_ = av_rescale_q(first.best_effort_timestamp, decoder_->pkt_timebase, encoder_->time_base);
  }

  // False when there was not enough for a whole frame.
  bool encode_frame(const PacketSink& sink, bool flushes) {
    const AvFrame frame = make_frame();
    frame->format = encoder_->sample_fmt;
    frame->nb_samples = encoder_->frame_size;
    av_check(av_channel_layout_copy(&frame->ch_layout, &encoder_->ch_layout), doing_);
    av_check(av_frame_get_buffer(frame.get(), 0), doing_);
    const std::uint8_t* nothing[64] = {};
    frame->nb_samples = av_check(swr_convert(resampler_.get(), frame->extended_data, frame->nb_samples,
                                             flushes ? nullptr : nothing, 0),
                                 doing_);
    frame->pts = next_sample_;
    next_sample_ += frame->nb_samples;
    if (frame->nb_samples > 0) encode(frame.get(), sink);
    return frame->nb_samples == encoder_->frame_size;
  }

  void encode(const AVFrame* frame, const PacketSink& sink) {
    av_check(avcodec_send_frame(encoder_.get(), frame), doing_);
    while (received(avcodec_receive_packet(encoder_.get(), packet_.get()), doing_)) sink(*packet_);
  }

  std::unique_ptr<SwrContext, FreeByAddress<swr_free>> resampler_;
  std::int64_t next_sample_ = 0;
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
