#pragma once

// What the network for neighbouring frames takes beside its guide.

#include "stages/denoise/cells.h"

namespace pipeline {

// A frame as the network sees it, in RGB floats.
struct CurvedFrame {
  CellKernel cells;

  PIPELINE_HD Pixel operator()(const Source& source, int x, int y, int /*group*/) const {
    return cells.curved(source, *cells.curve, x, y);
  }
};

// One cell for the frame less its guide, and one for each neighbour less the frame.
struct NeighbourCells {
  static constexpr int kCount = 1 + Network::kNeighbours;

  ImageView frame;  // These two are CurvedFrames.
  ImageView guide;
  ImageView
      neighbours[Network::kNeighbours];  // As motion compensation leaves them. A missing one has no data.

  PIPELINE_HD void enter(int index, int x, int y, Cell& cell) const {
    const ImageView& minuend = index == 0 ? frame : neighbours[index - 1];
    const ImageView& subtrahend = index == 0 ? guide : frame;
    Pixel differences[4];
    float speed = 0;
    PIPELINE_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (minuend.data == nullptr) break;
      const std::ptrdiff_t column = resolve(CellKernel::kBorder, x + i % 2, frame.format.shape.width);
      const int row = resolve(CellKernel::kBorder, y + i / 2, frame.format.shape.height);
      const float* from = minuend.row<float>(row) + column * minuend.format.shape.channels;
      const float* less = subtrahend.row<float>(row) + column * 3;
      PIPELINE_UNROLL
      for (int c = 0; c < 3; ++c) differences[i][c] = from[c] - less[c];
      if (i == 0 && index > 0) speed = from[3];
    }
    CellBasis::to_cell(differences, CellBasis::kDetailGain, CellBasis::kDetailGain, cell);
    cell[CellBasis::kChannels] = speed * CellBasis::kFlag;
  }
};

}  // namespace pipeline
