#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "runner/app/check/views.h"
#include "runner/batch/context.h"
#include "runner/batch/work_list.h"

namespace pipeline {

// One frame before and after the stages, ready for the page.
struct PreviewSample {
  std::string name;
  std::string error;  // If so, it has nothing else.
  std::vector<std::string> warnings;
  std::string before_format;
  std::string after_format;

  Shown before;
  Shown after;
  std::string removed;  // A PNG of before minus after, around grey. Empty where the sizes differ.
  double removed_gain = 1;
  int x = 0;  // Where the part that is shown starts, in the result.
  int y = 0;
  bool is_whole = true;

  // Standard deviations: in the file's units for a volume or a matrix, otherwise with 1 for white.
  std::optional<double> noise_before;
  std::optional<double> noise_after;
  std::optional<double> removed_deviation;
  bool has_levels = false;  // They read best as 255ths.
};

struct SampleOptions {
  ScheduleOptions schedule;
  std::size_t frames = 0;
  int longest_side = 0;  // Of a larger picture, the middle is shown.
};

// Takes a few frames, spread over the inputs, through all the config's stages. It writes no output.
std::vector<PreviewSample> take_samples(const BatchContext& context, const WorkList& work,
                                        const SampleOptions& options, std::atomic<bool>& stop);

}  // namespace pipeline
