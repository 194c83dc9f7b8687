#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "stages/core/parameters.h"

namespace pipeline {

class Lowering;

// One step of a chain: its parameters, and what they mean for a given image.
class Stage {
 public:
  virtual ~Stage() = default;

  // Binds the members to parameter names. The first one is set by a lone value in a config.
  virtual void declare(Parameters& parameters) = 0;

  // Runs once, after the values are assigned and before any image is read. Throws ParameterError.
  virtual void prepare() {}

  // Says what to do to one image. Throws StageError when the stage cannot take that image.
  virtual void lower(Lowering& lowering) const = 0;

  // How many frames before and after it reads, through Lowering::neighbours().
  virtual int frames_each_way() const { return 0; }

  // It leaves the image as it is: its side outputs are its whole result.
  virtual bool only_observes() const { return false; }

  // Pixels move or the size changes, so an EXR's windows no longer describe the result.
  virtual bool changes_geometry() const { return false; }

  // The input's ICC profile no longer describes the result.
  virtual bool changes_color_space() const { return false; }
};

// A stage with its values assigned, under the name that the config used.
struct NamedStage {
  std::string name;
  std::shared_ptr<const Stage> stage;
  std::vector<std::string> side_outputs;  // All that it declares, in order.
};

// This image does not suit this stage: a crop outside it, a colour matrix on grey. It fails that file alone.
class StageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace pipeline
