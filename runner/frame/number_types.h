#pragma once

#include "runner/frame/array.h"
#include "stages/core/sample.h"

namespace pipeline {

// Calls function(T{}) for the C++ type T of `type`.
template <typename Function>
void with_number_type(NumberType type, const Function& function) {
  if (const auto pixel = as_pixel_type(type)) return with_sample_type(*pixel, function);
  if (type == NumberType::logical) return function(std::uint8_t{});
  return type == NumberType::int64 ? function(std::int64_t{}) : function(std::uint64_t{});
}

}  // namespace pipeline
