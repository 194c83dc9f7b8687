#pragma once

#include <memory>
#include <string>
#include <vector>

#include "stages/core/operation.h"

namespace pipeline {

// One trip through memory: load, prologue, operation, epilogue, store. Images are indices into a plan.
struct Pass {
  struct Input {
    int image = 0;
    PixelProgram prologue;
    int channels = 0;  // After the prologue.
  };

  std::vector<Input> inputs;
  std::shared_ptr<const Operation> operation;
  PixelProgram epilogue;
  int output = 0;
  Quantizer quantizer;
  std::vector<std::string> steps;  // Names, for `pipeline plan`.
  std::vector<int> last_reads;     // Images that can be freed after this pass.

  // `views` has one for each input.
  Operands bind(const std::vector<ImageView>& views, const ImageView& output_view) const;
};

}  // namespace pipeline
