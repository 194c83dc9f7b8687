#pragma once

#include "runner/formats/video/ffmpeg.h"

namespace pipeline {

// An open encoder for the output, with its clock, aspect, fields and colour tags.
AvCodec open_encoder(const VideoOutput& output, const AVOutputFormat& muxer, Warnings& warnings);

// Whether a player that has to guess the colours would be wrong.
bool needs_color_tags(const AVCodecParameters& coded);

}  // namespace pipeline
