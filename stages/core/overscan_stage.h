#pragma once

#include <memory>

#include "stages/core/geometry_stage.h"
#include "stages/core/pixel_box.h"

namespace pipeline {

// A geometry stage that can carry along the pixels outside a display window.
class OverscanStage : public GeometryStage {
 public:
  struct Fitted {
    std::shared_ptr<const Stage> stage;
    PixelBox display_window;  // Of its result.
  };

  virtual bool keeps_overscan() const = 0;
  // The stage for one image, whose parameters speak of this part of it.
  virtual Fitted fitted_to(const Shape& input, const PixelBox& display_window) const = 0;
};

}  // namespace pipeline
