#pragma once

#include <cstdint>

#include "stages/core/stage.h"

namespace pipeline {

// A stage whose code can change between runs. The hash joins its outputs' recipes, so a rebuild redoes them.
class PluginStage : public Stage {
 public:
  Subject subject() const override { return Subject::all_channels; }
  virtual std::uint64_t code_hash() const = 0;
};

}  // namespace pipeline
