#pragma once

#include "runner/batch/array_input.h"
#include "runner/batch/input_frame.h"
#include "runner/chain/chain.h"

namespace pipeline {

// One walk through an array's frames, for some of the config's outputs. There is one, and one more after each
// projection across frames: the frames of that sweep are made from those of the sweep before.
struct ArraySweep {
  // The config's, up to the next such projection. Those that the frames have been through do nothing.
  std::vector<NamedStage> stages;
  OutputRange outputs;
  FrameDescription frame;
  FrameGrid grid;
  ArrayFormat format;  // The file's, less the axes that are gone.
  std::shared_ptr<const ArraySweep> before;
};

}  // namespace pipeline
