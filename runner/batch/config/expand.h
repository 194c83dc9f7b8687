#pragma once

#include <map>
#include <string>

#include "runner/batch/config/document.h"

namespace pipeline {

// The config with each ${name} replaced, merge keys (<<) resolved and `vars` taken out. Every key is then a
// scalar that stands once in its map. `given` are the values of --set. Throws UsageError.
NodePtr expand(const Node& root, const std::map<std::string, NodePtr>& given, const DocumentLimits& limits);

}  // namespace pipeline
