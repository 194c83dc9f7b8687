#pragma once

#include "runner/formats/format_table.h"
#include "runner/formats/video/ffmpeg.h"

namespace pipeline {

struct CloseOutput {
  void operator()(AVFormatContext* file) const {
    avio_closep(&file->pb);
    avformat_free_context(file);
  }
};

using AvMuxer = std::unique_ptr<AVFormatContext, CloseOutput>;

// It has no streams yet, and no file.
AvMuxer make_muxer(const VideoSupport& container);

// Whether a stream of sound or subtitles can be copied into it.
bool can_hold(const VideoSupport& container, const AVStream& stream);

// The bytes of one sample of all channels, for sound that can be cut at any of them; otherwise 0.
int pcm_sample_bytes(const AVCodecParameters& coded);

}  // namespace pipeline
