#pragma once

#include <memory>

#include "stages/core/operation.h"

namespace pipeline {

// Its sources are a frame and then `others` more, with intensities from 0 to about 1. The result has a vector
// for each block of 8x8 pixels and each other frame: where the block lies there, as x and y in pixels.
std::shared_ptr<const Operation> make_motion_estimate(Shape frame, int others);

// Its sources are one of those other frames, the frame itself, both as RGB floats, and the vectors. The
// result is the other frame, moved. A fourth channel is 1 where nothing moves, and rises to 3 with the speed.
// A pixel that would come from outside the picture is the frame's own, with a fourth channel of 0.
std::shared_ptr<const Operation> make_motion_compensation(Shape frame, int other);

}  // namespace pipeline
