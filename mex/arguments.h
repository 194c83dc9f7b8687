#pragma once

#include <mex.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/pipeline.h"

namespace pipeline::mex {

// All that follows the array in a call.
struct Request {
  std::string config_or_stage;
  bool is_config = false;
  std::vector<Argument> arguments;  // Of the stage.
  LoadOptions options;
  std::optional<mxClassID> result_class;
  bool is_volume = true;
};

// Throws Error.
Request parse_request(std::span<const mxArray* const> arguments);

}  // namespace pipeline::mex
