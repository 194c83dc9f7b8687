#pragma once

#include <map>
#include <string>
#include <vector>

#include "runner/batch/config/document.h"
#include "stages/core/parameters.h"

namespace pipeline {

// What the user wrote for each parameter, by the parameter's name.
using Arguments = std::map<std::string, NodePtr>;

// The one of `names` that `word` spells, in any letter case. `what` completes "unknown ...".
std::string match_name(const Node& word, const std::vector<std::string>& names, const std::string& what,
                       const std::string& owner = "");

// `node` is a map, nothing, or a lone value for the first parameter. `owner` is the stage or section.
Arguments match_arguments(const NodePtr& node, const Parameters& parameters, const std::string& owner);

// Checks the kind and the range.
Value read_value(const Node& node, const Parameter& parameter);

// As a config would spell it.
std::string describe_value(const Value& value);
// "1 to 100", "at least 0", or nothing.
std::string describe_range(const Parameter& parameter);

bool takes_list(const Parameter& parameter);
bool has_minimum(const Parameter& parameter);
bool has_maximum(const Parameter& parameter);

}  // namespace pipeline
