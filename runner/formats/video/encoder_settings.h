#pragma once

#include "runner/formats/video/ffmpeg.h"

namespace pipeline {

// Sets our defaults for this encoder, then `crf`, `preset` and `options`. Throws IoError for one that it does
// not take.
void configure_encoder(AVCodecContext& encoder, const VideoOptions& options);

// What `options.profile` asks of the pixels; AV_PIX_FMT_NONE if nothing.
AVPixelFormat pixel_format_of_profile(const AVCodec& encoder, const VideoOptions& options);

}  // namespace pipeline
