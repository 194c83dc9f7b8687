#pragma once

#include <string>
#include <vector>

#include "stages/core/stage.h"

namespace pipeline {

// A stage that converts colour through a library. Ask these after prepare().
class ManagedColorStage : public ColorStage {
 public:
  bool changes_color_space() const override { return true; }

  // What its result depends on beside its parameters, such as a config from the environment and its tables.
  virtual std::string fingerprint() const { return {}; }
  // The files behind that.
  virtual std::vector<std::string> files_read() const { return {}; }

  // It takes CMYK and Lab as a file stores them.
  virtual bool reads_color_models() const { return false; }
  virtual bool makes_cmyk() const { return false; }
};

}  // namespace pipeline
