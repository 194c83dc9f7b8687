#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "stages/core/host_device.h"

namespace pipeline {

// One convolution of the network. It has no bias, and reads zeros beyond the edge.
struct Layer {
  enum class Kind : std::uint8_t {
    same,  // 3x3.
    down,  // 2x2 with a stride of 2, to half the size.
    up,    // Its transpose, to twice the size.
  };
  enum class Finish : std::uint8_t { store, relu, add };

  Kind kind = Kind::same;
  Finish finish = Finish::store;
  int level = 0;  // Of the input: how often the size has been halved.
  int from = 0;   // Buffers; see Network.
  int to = 0;
  int inputs = 0;  // Channels: a multiple of 16.
  int outputs = 0;
  std::vector<std::uint16_t> halves;  // fp16, in PyTorch's order.

  int side() const { return kind == Kind::same ? 3 : 2; }
  // That of the smaller of its two images.
  int lower_level() const { return kind == Kind::down ? level + 1 : level; }
  // `tap` is the row times side(), plus the column.
  std::uint16_t half_at(int output, int input, int tap) const {
    const int pair = kind == Kind::up ? input * outputs + output : output * inputs + input;
    return halves[static_cast<std::size_t>(pair) * side() * side() + tap];
  }
};

}  // namespace pipeline
