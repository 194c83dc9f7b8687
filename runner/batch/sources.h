#pragma once

#include <memory>
#include <span>

#include "runner/batch/context.h"
#include "runner/batch/work_list.h"

// The sources of a batch. Their frames are InputFrames.
namespace pipeline {

// One file after the other: a picture is a frame, and an array is a frame for each volume. Pictures that are
// each other's neighbours are shared through `cache`.
std::unique_ptr<SequenceSource> make_file_source(const BatchContext& context,
                                                 std::span<const WorkItem* const> items, FrameCache& cache);
// Tells `cache` which frames the item's source will take.
void expect_frames(const WorkItem& item, FrameCache& cache);

VideoReadOptions video_read_options(const BatchContext& context, const WorkItem& item, int threads);
// The `wanted` frames. `threads` are for its decoder.
std::unique_ptr<SequenceSource> make_video_source(const BatchContext& context, const WorkItem& item,
                                                  const FrameSelection& wanted, int threads);

}  // namespace pipeline
