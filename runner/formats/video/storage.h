#pragma once

#include "runner/formats/format_table.h"
#include "runner/formats/video/ffmpeg.h"

namespace pipeline {

// `extension` is a video's.
const VideoSupport& container_for(std::string_view extension);
const AVCodec& encoder_for(const VideoSupport& container, const VideoOptions& options);

// Of the output: the source's, where both are YUV.
AVColorRange range_for(const VideoSource* source, int pixel_format);
AVChromaLocation chroma_location_for(const VideoSource* source, AVCodecID codec);

}  // namespace pipeline
