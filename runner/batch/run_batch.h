#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "runner/batch/clip_progress.h"
#include "runner/batch/context.h"
#include "runner/batch/staged_file.h"

namespace pipeline {

struct FileResult {
  std::optional<JobFailure> failure;
  Findings findings;
  std::string device;  // Empty for a plain conversion.
  std::vector<Span> spans;
  std::size_t frames = 1;
  bool is_done_elsewhere = false;  // Another run has meanwhile filtered it in place, with the same settings.
};

class BatchObserver {
 public:
  virtual ~BatchObserver() = default;

  // Once for each item that is done or has failed. Called from several threads.
  virtual void add(std::size_t item, FileResult result) = 0;

  ClipProgress clips;
};

// Makes every output that is not up to date. `work` has been resumed. See run_sequences() for `stop`.
void run_batch(BatchContext context, const WorkList& work, const ScheduleOptions& options,
               Temporaries& temporaries, std::atomic<bool>& stop, BatchObserver& observer);

}  // namespace pipeline
