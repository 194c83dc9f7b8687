#pragma once

#include <map>
#include <optional>
#include <string>

// goldens.json: the files that --update wrote, and so may remove, and what their encoders were told.
namespace pipeline {

using OutputKeys = std::map<std::string, std::string>;
// By the golden's name. A set of version 1 has no keys.
using GoldenList = std::map<std::string, std::optional<OutputKeys>>;

// Empty for a folder without one. Throws UsageError.
GoldenList read_golden_list(const std::string& folder);
void write_golden_list(const std::string& folder, const GoldenList& list);

// "quality was 92, and is now 5", or nothing.
std::string describe_changes(const OutputKeys& before, const OutputKeys& now);

}  // namespace pipeline
