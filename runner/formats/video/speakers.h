#pragma once

#include "runner/formats/video/ffmpeg.h"

namespace pipeline {

// Where the channels of some sound belong. Where a file only counts them, three are left, right and centre.
AVChannelLayout speakers_of(const AVChannelLayout& stated);

// The smallest layout of the codec that has all those speakers, or else its largest. The side pair and the
// back pair stand for each other.
AVChannelLayout speakers_for(AVCodecID codec, const AVChannelLayout& speakers);

// Whether that layout has a place for each channel.
bool has_all_speakers(const AVChannelLayout& layout, const AVChannelLayout& speakers);

}  // namespace pipeline
