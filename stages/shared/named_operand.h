#pragma once

#include <string>

#include "stages/core/lowering.h"

namespace pipeline {

// A picture also serves for each slice of a volume. Throws StageError.
inline Lowering::Named operand_of_same_size(Lowering& lowering, const std::string& name, Alpha alpha) {
  Lowering::Named other = lowering.named(name, alpha);
  const Shape& own = lowering.format().shape;
  const Shape& its = other.format.shape;
  if (its.width != own.width || its.height != own.height || (its.is_volume() && its.depth != own.depth))
    throw StageError(other.label + " has another size: it is " + describe(other.format));
  return other;
}

}  // namespace pipeline
