#pragma once

#include "stages/core/border.h"
#include "stages/core/pixel_map.h"
#include "stages/core/stage.h"

namespace pipeline {

// A stage that moves pixels, and says where to, so that a file's scale and position can follow.
class GeometryStage : public Stage {
 public:
  bool changes_geometry() const final { return true; }
  Subject subject() const final { return Subject::geometry; }
  // What it shows where the result lies outside the input.
  virtual Border border() const { return Border::clamp; }
  virtual PixelMap pixel_map(const Shape& input, const Shape& result) const = 0;
};

}  // namespace pipeline
