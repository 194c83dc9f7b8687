#pragma once

#include <nlohmann/json_fwd.hpp>

#include "runner/batch/config/config.h"

namespace pipeline {

// The fields of a report that tell how its outputs were made.
nlohmann::ordered_json provenance_of(const Config& config);

}  // namespace pipeline
