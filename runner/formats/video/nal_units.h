#pragma once

#include "runner/formats/video/ffmpeg.h"

// What the units of an H.264 or HEVC packet show without being decoded.
namespace pipeline {

// Whether it is an H.264 IDR picture, after which nothing refers to earlier frames.
bool is_clean_start(const AVPacket& packet, const AVCodecParameters& coded);

// Whether zeros have replaced a part of a picture, as a bad disk or copy leaves them. They may well decode
// without an error, but no encoder writes them. False for other codecs.
bool has_zeroed_slice(const AVPacket& packet, const AVCodecParameters& coded);

}  // namespace pipeline
