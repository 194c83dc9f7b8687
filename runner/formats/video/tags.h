#pragma once

#include <set>

#include "runner/formats/video/ffmpeg.h"

// A video's tags of text, and its timecode.
namespace pipeline {

// Without those that only describe the container or the encoding.
VideoTags tags_of(const AVFormatContext& file, const AVStream& video);
// As a message names them.
std::set<std::string> names_of(const VideoTags& tags);

// Before the header is written.
void copy_tags(const VideoOutput& output, AVFormatContext& file, AVStream& video);
// For a stream beside the video.
void copy_tags(const AVStream& from, AVStream& to);

}  // namespace pipeline
