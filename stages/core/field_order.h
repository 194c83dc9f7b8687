#pragma once

#include <cstdint>

namespace pipeline {

// An interlaced frame holds two moments: the top field in its even rows, and the bottom field in its odd
// ones.
enum class FieldOrder : std::uint8_t {
  unknown,
  progressive,
  top_first,
  bottom_first,
  mixed,  // It was interlaced, and a change of geometry has blended its rows.
};

inline bool has_fields(FieldOrder order) {
  return order == FieldOrder::top_first || order == FieldOrder::bottom_first;
}

}  // namespace pipeline
