#pragma once

#include "stages/color/channels.h"

namespace pipeline {

// A step between the image's colours and those of `other`. A grey image becomes RGB beside a coloured one.
inline CombineStep step_with(Lowering& lowering, CombineStep::Kind kind, const Lowering::Named& other) {
  const int alpha = other.format.alpha_channel();
  const int colours = alpha < 0 ? other.format.shape.channels : alpha;
  if (colours == 3 && lowering.colours() == 1) need_rgb(lowering);
  if (colours != 1 && colours != lowering.colours())
    throw StageError(other.label + " has other channels: it is " + describe(other.format));
  return {kind, lowering.colours(), lowering.colours(), colours, alpha};
}

}  // namespace pipeline
