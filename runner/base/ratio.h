#pragma once

#include <optional>
#include <string_view>

namespace pipeline {

// "0.1", "25/255" or "10%". Empty for anything else.
std::optional<double> parse_ratio(std::string_view text);

}  // namespace pipeline
