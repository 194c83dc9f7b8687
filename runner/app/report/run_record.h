#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "runner/batch/run_batch.h"

namespace pipeline {

enum class FileStatus : std::uint8_t { left, done, up_to_date, failed };

// Busy time, summed over threads and streams.
struct TimeSplit {
  double read = 0;
  double transfer = 0;
  double filter = 0;
  double write = 0;

  void add(const std::vector<Span>& spans);
};

double seconds_between(Clock::time_point start, Clock::time_point end);

// What has become of each file of a run.
struct RunRecord {
  // Without `keep_details`, memory does not grow with the files' spans and messages.
  RunRecord(const WorkList& list, bool keep_details);

  void add(std::size_t item, FileResult result);
  std::size_t count(FileStatus status) const { return counts_.at(static_cast<std::size_t>(status)); }

  const WorkList& work;
  std::vector<FileStatus> statuses;
  std::vector<FileResult> details;  // One for each item, or none.
  TimeSplit time;
  std::size_t frames = 0;  // Made by the files that are done.

  std::string config;
  const Config* settings = nullptr;  // For the provenance.
  std::string device;
  ScheduleOptions options;
  Clock::time_point start;
  Clock::time_point end;

 private:
  std::array<std::size_t, 4> counts_{};
};

}  // namespace pipeline
