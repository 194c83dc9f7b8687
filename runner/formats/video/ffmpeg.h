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

#include "runner/formats/video/video_io.h"

namespace pipeline {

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

// From here on FFmpeg prints nothing. Each thread keeps the first error that it logs, since many come with no
// error code or a vague one.
void capture_ffmpeg_log();
std::string take_logged_error();

// Throws IoError("DOING: CAUSE") for a negative result.
int av_check(int result, std::string_view doing);

// Null when FFmpeg has no decoder for the stream. It is not yet open.
AvCodec decoder_for(const AVStream& stream);

// False when the codec needs more input, or has given everything.
bool received(int result, std::string_view doing);

std::span<const std::uint8_t> side_data_of(const AVStream& stream, AVPacketSideDataType type);
void copy_side_data(const AVStream& from, AVStream& to, AVPacketSideDataType type);

struct VideoSource {
  std::string path;
  const AVStream* stream = nullptr;
  AVRational frame_rate{};
  AVRational pixel_aspect{};
  AVColorSpace matrix = AVCOL_SPC_UNSPECIFIED;  // As decoded: the tag, or else a guess from the size.
  bool is_turned = false;                       // Its frames have been made upright.
};

}  // namespace pipeline
