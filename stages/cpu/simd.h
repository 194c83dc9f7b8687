#pragma once

// For *.simd.cpp files alone. They may call only what is always inlined, has internal linkage or is compiled
// elsewhere: the linker keeps one copy of any other inline function, and it might be the AVX-512 one.

#include <cstddef>
#include <utility>

#include "stages/core/lanes.h"
#include "stages/cpu/isa.h"
#include "stages/cpu/rows.h"

namespace pipeline {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp): each copy has its own vector width.

constexpr Isa kIsa = Isa::PIPELINE_ISA;
constexpr int kLanes = 4 << static_cast<int>(kIsa);

using Vec = float __attribute__((vector_size(4 * kLanes)));
using IntVec = IntOf<Vec>;

PIPELINE_HD Vec load(const float* from) { return load_lanes<Vec>(from); }

PIPELINE_HD IntVec lane_numbers() {
  IntVec numbers{};
  for (int lane = 0; lane < kLanes; ++lane) numbers[lane] = lane;
  return numbers;
}

// Exchanges the blocks of kSize lanes that lie off the diagonal.
template <int kSize, std::size_t... kLane>
PIPELINE_HD void swap_blocks(Vec& upper, Vec& lower, std::index_sequence<kLane...> /*lanes*/) {
  const Vec left =
      __builtin_shufflevector(upper, lower, ((kLane & kSize) != 0 ? kLanes + kLane - kSize : kLane)...);
  lower = __builtin_shufflevector(upper, lower, ((kLane & kSize) != 0 ? kLanes + kLane : kLane + kSize)...);
  upper = left;
}

template <int kSize = kLanes / 2>
PIPELINE_HD void transpose(Vec (&rows)[kLanes]) {
  PIPELINE_UNROLL
  for (int i = 0; i < kLanes; ++i) {
    if ((i & kSize) == 0) swap_blocks<kSize>(rows[i], rows[i + kSize], std::make_index_sequence<kLanes>());
  }
  if constexpr (kSize > 1) transpose<kSize / 2>(rows);
}

// to[x][y] = from[y][x], in whole squares of kLanes.
PIPELINE_HD void transpose(const float* from, std::ptrdiff_t from_pitch, float* to, std::ptrdiff_t to_pitch,
                           int width, int height) {
  for (int y = 0; y < height; y += kLanes) {
    for (int x = 0; x < width; x += kLanes) {
      Vec rows[kLanes];
      PIPELINE_UNROLL
      for (int i = 0; i < kLanes; ++i) rows[i] = load(from + (y + i) * from_pitch + x);
      transpose(rows);
      PIPELINE_UNROLL
      for (int i = 0; i < kLanes; ++i) store_lanes(to + (x + i) * to_pitch + y, rows[i]);
    }
  }
}

}  // namespace
}  // namespace pipeline
