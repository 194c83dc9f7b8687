#pragma once

#include <cstddef>
#include <string>

#include "runner/app/report/run_record.h"

namespace pipeline {

struct Progress {
  std::size_t finished = 0;
  std::size_t total = 0;
  double seconds = 0;
  const char* unit = "files";
};

// "120/320 files, 84.2 frames/s, 0:02 left"
std::string progress_line(const Progress& progress);
// The same behind a bar, in fewer than `columns` characters.
std::string progress_bar(const Progress& progress, int columns);

// Counts, rate, device, where the time went, and what is left.
std::string summary_text(const RunRecord& record);

}  // namespace pipeline
