#include "runner/formats/video/ffmpeg.h"

#include <array>
#include <cstdio>
#include <cstring>
#include <utility>

#include "runner/base/text.h"
#include "runner/formats/video/decoder_log.h"

namespace pipeline {
namespace {

thread_local std::string logged_error;

void keep_error(void* context, int level, const char* format, va_list arguments) {
  if (level <= AV_LOG_INFO) DecoderLog::hear(context, format);
  if (level > AV_LOG_ERROR || !logged_error.empty()) return;
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  logged_error = printable(trim(std::string_view(text.data(), std::strcspn(text.data(), "\n"))));
}

}  // namespace

void capture_ffmpeg_log() {
  av_log_set_callback(keep_error);
  logged_error.clear();
}

std::string take_logged_error() { return std::exchange(logged_error, {}); }

int av_check(int result, std::string_view doing) {
  const std::string logged = take_logged_error();
  if (result >= 0) return result;
  if (result == AVERROR(ENOMEM)) throw std::bad_alloc();
  std::array<char, AV_ERROR_MAX_STRING_SIZE> cause{};
  av_strerror(result, cause.data(), cause.size());
  throw IoError(std::string(doing) + ": " + cause.data() + (logged.empty() ? "" : " (" + logged + ")"));
}

std::string tag_of(const AVDictionary* tags, const char* key) {
  const AVDictionaryEntry* tag = av_dict_get(tags, key, nullptr, 0);
  return tag != nullptr ? tag->value : "";
}

bool add_x265_parameters(AVCodecContext& encoder, const std::string& parameters) {
  AVDictionary* all = nullptr;
  const bool is_added = av_opt_get_dict_val(&encoder, "x265-params", AV_OPT_SEARCH_CHILDREN, &all) >= 0 &&
                        av_dict_parse_string(&all, parameters.c_str(), "=", ":", 0) >= 0 &&
                        av_opt_set_dict_val(&encoder, "x265-params", all, AV_OPT_SEARCH_CHILDREN) >= 0;
  av_dict_free(&all);
  return is_added;
}

AvCodec decoder_for(const AVStream& stream, const AVCodec* codec) {
  if (codec == nullptr) codec = avcodec_find_decoder(stream.codecpar->codec_id);
  if (codec == nullptr) return {};
  AvCodec decoder(allocated(avcodec_alloc_context3(codec)));
  av_check(avcodec_parameters_to_context(decoder.get(), stream.codecpar), "cannot decode");
  decoder->pkt_timebase = stream.time_base;
  return decoder;
}

bool received(int result, std::string_view doing) {
  return result != AVERROR(EAGAIN) && result != AVERROR_EOF && av_check(result, doing) >= 0;
}

std::span<const std::uint8_t> side_data_of(const AVStream& stream, AVPacketSideDataType type) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 30, 100)
  const std::span all(stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data);
#else
  const std::span all(stream.side_data, stream.nb_side_data);
#endif
  for (const AVPacketSideData& each : all) {
    if (each.type == type) return {each.data, each.size};
  }
  return {};
}

void set_side_data(AVStream& stream, AVPacketSideDataType type, ByteView data) {
  if (data.empty()) return;
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 30, 100)
  std::uint8_t* copy =
      allocated(av_packet_side_data_new(&stream.codecpar->coded_side_data,
                                        &stream.codecpar->nb_coded_side_data, type, data.size(), 0))
          ->data;
#else
  std::uint8_t* copy = allocated(av_stream_new_side_data(&stream, type, data.size()));
#endif
  std::memcpy(copy, data.data(), data.size());
}

}  // namespace pipeline
