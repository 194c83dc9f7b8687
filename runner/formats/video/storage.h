#pragma once

#include "runner/formats/video/ffmpeg.h"

namespace pipeline {

struct Container {
  std::string_view extension;
  const char* muxer;
  const char* video_codec;
  const char* audio_codec;  // For streams that it cannot hold as they are.
  const char* subtitle_codec;
};

const Container& container_for(std::string_view extension);
const AVCodec& encoder_for(const Container& container, const VideoOptions& options);

// Of the output: the source's, where both are YUV.
AVColorRange range_for(const VideoSource* source, int pixel_format);
AVChromaLocation chroma_location_for(const VideoSource* source);

}  // namespace pipeline
