#pragma once

#include <set>

#include "runner/formats/video/ffmpeg.h"

// What a video's stream and frames say beside their pixels: HDR levels, stereo, captions and the like. Each
// may stand in the container or in the bitstream.
namespace pipeline {

// As a message names them.
std::set<std::string> side_data_names(const VideoSource& source);
ByteView display_matrix_of(const VideoSource& source);
// Returns whether the container asks for a crop.
bool crop_as_tagged(const AVStream& stream, AvFrame& frame);

// The stages have neither cut, turned nor mirrored the picture.
bool keeps_view(const VideoOutput& output);

// These give an output what is still true of it. The encoder is not yet open.
void copy_side_data(const VideoOutput& output, AVCodecContext& encoder);
void copy_side_data(const VideoOutput& output, AVStream& stream);
void copy_side_data(const VideoOutput& output, const AVFrame& from, AVFrame& to);

}  // namespace pipeline
