#pragma once

#include <array>
#include <memory>

#include "stages/core/stage.h"

namespace pipeline {

// A stage with lengths in the world's units, which come to other numbers of pixels in each file.
class CalibratedStage : public Stage {
 public:
  // `spacing` is in metres along x, y and z, and 0 where the file does not say. Throws StageError.
  virtual std::shared_ptr<const Stage> in_pixels(const std::array<double, 3>& spacing,
                                                 bool is_volume) const = 0;
};

}  // namespace pipeline
