#pragma once

#include <string>
#include <vector>

#include "runner/batch/context.h"
#include "runner/batch/work_list.h"

namespace pipeline {

// What a run would do with an item's first frame.
struct ItemPreview {
  std::string input;  // Its size and type.
  std::string contents;
  std::string frame;        // Its axes, channels, colour tag and calibration.
  std::vector<Plan> plans;  // One for each segment of the chain.
  std::vector<std::string> outputs;
  std::size_t bytes_in_flight = 0;
};

// Filters and writes nothing. Throws what would fail the file before any work.
ItemPreview preview_item(const BatchContext& context, const WorkItem& item);

}  // namespace pipeline
