#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runner/batch/image_task.h"
#include "runner/files/staged_file.h"

namespace pipeline {

struct FileResult {
  std::optional<JobFailure> failure;
  Warnings warnings;
  std::string device;  // Empty for a plain conversion.
  std::vector<Span> spans;
};

// Called from several threads, once for each item that is done or has failed.
using ResultHandler = std::function<void(std::size_t item, FileResult result)>;

// Makes every output that is not up to date. See run_tasks() for `stop`.
void run_batch(const BatchContext& context, const std::vector<WorkItem>& items,
               const ScheduleOptions& options, Temporaries& temporaries, std::atomic<bool>& stop,
               const ResultHandler& on_result);

}  // namespace pipeline
