#pragma once

#include <memory>

#include "stages/core/pixel_box.h"
#include "stages/core/stage.h"

namespace pipeline {

// A stage that puts something at a place in the picture as it is shown: upright, and in its display window.
class PlacedStage : public Stage {
 public:
  // The stage for an image with overscan.
  virtual std::shared_ptr<const Stage> within(const PixelBox& display_window) const = 0;
};

}  // namespace pipeline
