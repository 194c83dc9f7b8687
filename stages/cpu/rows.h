#pragma once

// CPU kernels work on planes of floats; these move a stretch of a row between that form and an image.

#include <cstddef>

#include "stages/core/operands.h"

namespace pipeline {

// Vector loops run up to this many floats past the end of a row.
inline constexpr int kRowSlack = 64;
inline constexpr int kMostLanes = 16;

// An odd number of cache lines, so that the rows of a column do not share a cache set.
PIPELINE_HD int pitch_for(int width) { return round_up(width + kRowSlack, 32) + 16; }

struct PlanarRow {
  float* data = nullptr;  // Room for kGroup planes of `count` + kRowSlack floats.
  std::ptrdiff_t pitch = 0;
  int x = 0;
  int y = 0;
  int count = 0;
  int group = 0;
};

// Converts, applies the border and runs the prologue. The row may lie anywhere.
void load_row(const Source& source, const Outside& outside, const PlanarRow& row);

// Runs the epilogue on `row` in place, converts and stores.
void store_row(const Sink& sink, const PlanarRow& row);

// This thread's working memory, aligned to a cache line. It holds leftovers, and lasts until the next call.
float* thread_scratch(std::size_t floats);

}  // namespace pipeline
