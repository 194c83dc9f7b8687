#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runner/batch/image_task.h"
#include "runner/batch/staged_file.h"

namespace pipeline {

struct FileResult {
  std::optional<JobFailure> failure;
  Findings findings;
  std::string device;  // Empty for a plain conversion.
  std::vector<Span> spans;
  std::size_t frames = 1;

  void add_frame(FileResult frame);
};

// Called from several threads.
class BatchObserver {
 public:
  virtual ~BatchObserver() = default;

  // Once for each item that is done or has failed.
  virtual void add(std::size_t item, FileResult result) = 0;
  // The progress within a clip, whose items are added only at its end.
  virtual void expect_video_frames(std::size_t frames) = 0;
  virtual void add_clip_frame() = 0;
  virtual void end_clip() = 0;
};

// Makes every output that is not up to date: the single images together, then one clip after the other. See
// run_tasks() for `stop`.
void run_batch(const BatchContext& context, const WorkList& work, const ScheduleOptions& options,
               Temporaries& temporaries, std::atomic<bool>& stop, BatchObserver& observer);

}  // namespace pipeline
