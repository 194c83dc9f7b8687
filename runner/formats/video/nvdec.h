#pragma once

// Frames that FFmpeg decodes on a card.

#include "runner/formats/video/ffmpeg.h"
#include "runner/frame/decoder_card.h"

namespace pipeline {

// Before the decoder is opened. Where NVDEC cannot decode the video, FFmpeg takes the CPU after all.
void decode_on(DecoderCard& card, AVCodecContext& decoder);

inline bool is_on_card(const AVFrame& frame) { return frame.hw_frames_ctx != nullptr; }
// That of its samples, wherever they are.
AVPixelFormat pixel_format_of(const AVFrame& frame);
VideoSurface surface_of(const AVFrame& frame);

// Does nothing to a frame that is there already.
void bring_to_host(AvFrame& frame);

}  // namespace pipeline
