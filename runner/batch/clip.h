#pragma once

// A clip is a run of frames that are finished in order: those of a video, or the images that make one.

#include <atomic>
#include <functional>
#include <span>

#include "runner/batch/image_task.h"

namespace pipeline {

// What to do with each filtered frame. Its pictures are in job.outputs.
struct ClipSink {
  bool uses_device_codecs = false;
  std::function<void(ImageTask&, Job&)> in_parallel;
  std::function<void(ImageTask&, Job&, Timing)> in_order;
  std::function<void()> at_end;                // After the last frame, while the source is still open.
  std::function<void(std::size_t)> on_length;  // How many frames to expect.
};

struct ClipRun {
  const BatchContext& context;
  const ScheduleOptions& options;
  const std::atomic<bool>& stop;
  const ClipSink& sink;
};

// A clip fails as a whole.
struct ClipFailure {
  JobFailure failure;
  std::size_t image = 0;  // Of a clip made from images, the one at fault.
};

// Frames count from 1. Those whose targets are all up to date are decoded but not filtered.
std::optional<ClipFailure> run_video(const ClipRun& run, const WorkList& work, const WorkItem& video);
std::optional<ClipFailure> run_images(const ClipRun& run, std::span<const WorkItem* const> images);

// Plans a video's first frame, and returns the host memory that a frame takes.
std::size_t plan_video(ImageTask& task, Job& job);

}  // namespace pipeline
