#pragma once

#include <span>
#include "runner/batch/config/config.h"

// A small input can ask for a huge result. These hold that to the limits before any memory is taken,
// and throw IoError.
namespace pipeline {

// The largest of the input and of what the stages make of each of its `volumes`. Also throws StageError.
ImageFormat largest_within_limit(const Config& config, std::span<const NamedStage> stages,
                                 const FrameDescription& input, std::size_t volumes = 1);

// What a writer takes to fill the picture out to its display window, for a format without windows; otherwise
// 0.
std::size_t padded_bytes(ImageFormat stored, const Metadata* metadata, const WriteOptions& options);

}  // namespace pipeline
