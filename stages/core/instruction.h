#pragma once

#include <cstdint>

namespace pipeline {

// Kernels take a pixel's channels four at a time. Group 0 holds the colour and its alpha.
inline constexpr int kGroup = 4;

// `k` is Instruction::k, and c a channel's place in its group.
enum class Opcode : std::uint8_t {
  // On each colour channel:
  affine,          // v * k[c] + k[4 + c]
  clamp,           // to k[0]..k[1]
  power,           // v^k[c] where v > 0
  threshold,       // v > k[0] ? 1 : 0
  curve,           // v < k[0] ? v * k[1] : k[2] * (v * k[3] + k[4])^k[5] + k[6]
  gaussian_noise,  // of deviation k[0]
  rician_noise,
  // On group 0:
  matrix,  // Three rows of three factors and an offset.
  drop_to_grey,
  spread_to_rgb,
  premultiply,
  unpremultiply,
  table_1d,  // RGB triples, looked up at v * k[c] + k[4 + c].
  table_3d,  // Likewise, with red changing fastest.
};

struct Instruction {
  Opcode opcode = Opcode::affine;
  int colours = 0;  // The channels before alpha; all of them without one. The planner sets it.
  float k[12] = {};
  std::uint64_t random_key = 0;
  const float* table = nullptr;  // Owned by the stage.
  int table_side = 0;

  int table_floats() const {
    return 3 * (opcode == Opcode::table_3d ? table_side * table_side * table_side : table_side);
  }
};

// Per-pixel stages, small enough to pass to a kernel by value.
struct PixelProgram {
  static constexpr int kCapacity = 8;

  int size = 0;
  Instruction code[kCapacity];
};

}  // namespace pipeline
