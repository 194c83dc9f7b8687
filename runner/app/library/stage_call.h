#pragma once

#include <string>
#include <vector>

#include "pipeline/pipeline.h"
#include "runner/batch/config/document.h"

namespace pipeline {

// The entry of `stages` that a config would have for this stage and these values. Throws UsageError.
NodePtr stage_entry(const std::string& name, const std::vector<Argument>& arguments);

}  // namespace pipeline
