#pragma once

// Owners and errors for FFmpeg 5.1 to 7.1.

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
}

#include <memory>
#include <new>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "runner/formats/video/video_io.h"

namespace pipeline {

inline constexpr std::string_view kDamagedVideo = "the video is cut off or damaged";

template <auto kFree>
struct FreeByAddress {
  template <typename T>
  void operator()(T* object) const {
    kFree(&object);
  }
};

using AvCodec = std::unique_ptr<AVCodecContext, FreeByAddress<avcodec_free_context>>;
using AvFrame = std::unique_ptr<AVFrame, FreeByAddress<av_frame_free>>;
using AvPacket = std::unique_ptr<AVPacket, FreeByAddress<av_packet_free>>;

template <typename T>
T* allocated(T* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

inline AvFrame make_frame() { return AvFrame(allocated(av_frame_alloc())); }
inline AvPacket make_packet() { return AvPacket(allocated(av_packet_alloc())); }

inline std::int64_t time_of(const AVPacket& packet) {
  return packet.pts != AV_NOPTS_VALUE ? packet.pts : packet.dts;
}

// Empty when there is none. The key may be in any letter case.
std::string tag_of(const AVDictionary* tags, const char* key);

// From here on FFmpeg prints nothing. Each thread keeps the first error that it logs, since many come with no
// error code or a vague one.
void capture_ffmpeg_log();
std::string take_logged_error();

// Throws IoError("DOING: CAUSE") for a negative result.
int av_check(int result, std::string_view doing);

// Null when FFmpeg has no decoder for the stream. It is not yet open. `codec` replaces the usual one.
AvCodec decoder_for(const AVStream& stream, const AVCodec* codec = nullptr);

// Adds to those that it has. False for any other encoder.
bool add_x265_parameters(AVCodecContext& encoder, const std::string& parameters);

// False when the codec needs more input, or has given everything.
bool received(int result, std::string_view doing);

std::span<const std::uint8_t> side_data_of(const AVStream& stream, AVPacketSideDataType type);
// Empty data changes nothing.
void set_side_data(AVStream& stream, AVPacketSideDataType type, ByteView data);

struct VideoTags {
  using List = std::vector<std::pair<std::string, std::string>>;

  List of_file;
  List of_stream;
  std::string timecode;
  bool has_chapters = false;
};

struct VideoSource {
  std::string path;
  const AVStream* stream = nullptr;
  std::shared_ptr<const AVFrame> first_frame;  // Without its pixels.
  AVRational frame_rate{};
  AVRational pixel_aspect{};
  AVColorSpace matrix = AVCOL_SPC_UNSPECIFIED;  // As decoded: the tag, or else a guess from the size.
  bool is_turned = false;                       // Its frames have been made upright.
  VideoTags tags;
  std::int64_t clock_start = 0;  // In the stream's units. Not 0 where the file's times start far from that.
};

}  // namespace pipeline
