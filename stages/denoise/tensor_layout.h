#pragma once

// How features and weights lie in device memory.
//
// Features are fp16 in planes of eight channels: [plane][y][x][8]. Eight pixels of a row are then one 8x8
// matrix of the tensor cores, and a tap of the window only moves its address.

#include "stages/denoise/layer.h"

namespace pipeline {

inline constexpr int kPlaneChannels = 8;

// A layer as a matrix product. Its depth comes in chunks, each of `slices` slices of 16 input channels.
struct ProductShape {
  static constexpr int kSliceChannels = 16;
  static constexpr int kColumnGroup = 32;

  // A slice is a tap; going up there is one tap, and a chunk holds two runs of channels instead.
  PIPELINE_HD static constexpr int slices(Layer::Kind kind) {
    if (kind == Layer::Kind::same) return 9;
    return kind == Layer::Kind::down ? 4 : 2;
  }
  PIPELINE_HD static constexpr int chunk_channels(Layer::Kind kind) {
    return kind == Layer::Kind::up ? 2 * kSliceChannels : kSliceChannels;
  }

  explicit ProductShape(const Layer& layer)
      : chunks(layer.inputs / chunk_channels(layer.kind)),
        columns(layer.kind == Layer::Kind::up
                    ? 4 * layer.outputs
                    : (layer.outputs + kColumnGroup - 1) / kColumnGroup * kColumnGroup),
        weight_count(chunks * slices(layer.kind) * columns * kSliceChannels) {}

  int chunks;
  int columns;  // Going up, groups of columns take the four pixels of a cell in turn.
  int weight_count;
};

// [chunk][slice][column / 8][2][8 columns][8 channels]. The columns of a group are ordered so that each
// thread ends up with the eight channels of one plane.
inline std::vector<std::uint16_t> tensor_core_weights(const Layer& layer) {
  const ProductShape shape(layer);
  const bool is_up = layer.kind == Layer::Kind::up;
  const int slices = ProductShape::slices(layer.kind);
  std::vector<std::uint16_t> packed(shape.weight_count);
  for (int slice = 0; slice < shape.chunks * slices; ++slice) {
    const int first_input = (is_up ? slice : slice / slices) * ProductShape::kSliceChannels;
    for (int column = 0; column < shape.columns; ++column) {
      const int group = column / ProductShape::kColumnGroup;
      const int output = (is_up ? group / 4 : group) * ProductShape::kColumnGroup + column % 8 / 2 * 8 +
                         column % 32 / 8 * 2 + column % 2;
      if (output >= layer.outputs) continue;
      const std::size_t first = (static_cast<std::size_t>(slice) * shape.columns + column - column % 8) * 16;
      for (int k = 0; k < ProductShape::kSliceChannels; ++k) {
        packed[first + k / 8 * 64 + column % 8 * 8 + k % 8] =
            layer.half_at(output, first_input + k, is_up ? group % 4 : slice % slices);
      }
    }
  }
  return packed;
}

}  // namespace pipeline
