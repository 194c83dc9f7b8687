#pragma once

#include <vector>

#include "stages/core/operands.h"

namespace pipeline {

// A tile along one axis: the pixels that it gives, inside those that the network sees.
struct TileSpan {
  int first = 0;
  int count = 0;
  int seen_first = 0;
  int seen_count = 0;

  PIPELINE_HD int cells() const { return seen_count / 2; }
};

struct NetworkTile {
  TileSpan x;
  TileSpan y;

  PIPELINE_HD int cell_at(int column, int row) const {
    return (row - y.seen_first) / 2 * x.cells() + (column - x.seen_first) / 2;
  }
};

// Covers `rows` with tiles that give at most `largest` pixels each way. Their halos make the cuts invisible.
std::vector<NetworkTile> cut_into_tiles(Shape image, RowRange rows, Shape largest, int halo);

}  // namespace pipeline
