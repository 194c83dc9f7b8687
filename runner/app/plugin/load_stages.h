#pragma once

#include <string>
#include <vector>

#include "stages/core/registry.h"

namespace pipeline {

// The built-in stages and those of these plugins, which stay loaded until the process ends. Throws
// UsageError.
Registry load_stages(const std::vector<std::string>& plugin_paths);

}  // namespace pipeline
