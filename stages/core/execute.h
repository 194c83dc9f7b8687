#pragma once

// The arithmetic of per-pixel instructions.

#include "stages/core/instruction.h"
#include "stages/core/lanes.h"
#include "stages/core/random.h"

namespace pipeline {

template <typename V>
struct Position {
  IntOf<V> x;
  int y;
};

// Brings the next pixel to slot 0, for loops too long to unroll: an index would spill the registers.
template <typename V, int N>
PIPELINE_HD void rotate_slots(V (&v)[kGroup][N]) {
  PIPELINE_UNROLL
  for (int c = 0; c < kGroup; ++c) {
    const V first = v[c][0];
    PIPELINE_UNROLL
    for (int slot = 0; slot + 1 < N; ++slot) v[c][slot] = v[c][slot + 1];
    v[c][N - 1] = first;
  }
}

namespace execute_detail {

template <typename V>
struct Cell {
  IntOf<V> index;
  V fraction;
};

template <typename V>
PIPELINE_HD Cell<V> table_cell(const Instruction& in, V value, int c) {
  const V at = clamped(value * in.k[c] + in.k[4 + c], 0.0F, static_cast<float>(in.table_side - 1));
  const IntOf<V> index = lesser(convert<IntOf<V>>(at), splat<IntOf<V>>(in.table_side - 2));
  return {index, at - convert<V>(index)};
}

template <typename V>
PIPELINE_HD void look_up_1d(const Instruction& in, V (&pixel)[kGroup]) {
  PIPELINE_UNROLL
  for (int c = 0; c < 3; ++c) {
    const Cell<V> cell = table_cell(in, pixel[c], c);
    const V low = gather<V>(in.table + c, cell.index * 3);
    pixel[c] = low + cell.fraction * (gather<V>(in.table + c + 3, cell.index * 3) - low);
  }
}

// Tetrahedral: from the cell's first corner to its last, along the axes in order of their fractions.
template <typename V>
PIPELINE_HD void look_up_3d(const Instruction& in, V (&pixel)[kGroup]) {
  using Int = IntOf<V>;
  const Cell<V> r = table_cell(in, pixel[0], 0);
  const Cell<V> g = table_cell(in, pixel[1], 1);
  const Cell<V> b = table_cell(in, pixel[2], 2);
  const Int step_r = splat<Int>(3);
  const Int step_g = step_r * in.table_side;
  const Int step_b = step_g * in.table_side;
  const V most = greater(r.fraction, greater(g.fraction, b.fraction));
  const V least = lesser(r.fraction, lesser(g.fraction, b.fraction));
  const V middle =
      greater(lesser(r.fraction, g.fraction), lesser(greater(r.fraction, g.fraction), b.fraction));
  const Int first = r.index * step_r + g.index * step_g + b.index * step_b;
  const Int last = first + step_r + step_g + step_b;
  const Int second = first + (r.fraction == most ? step_r : (g.fraction == most ? step_g : step_b));
  const Int third = last - (b.fraction == least ? step_b : (g.fraction == least ? step_g : step_r));
  PIPELINE_UNROLL
  for (int c = 0; c < 3; ++c) {
    const float* table = in.table + c;
    pixel[c] = (1.0F - most) * gather<V>(table, first) + (most - middle) * gather<V>(table, second) +
               (middle - least) * gather<V>(table, third) + least * gather<V>(table, last);
  }
}

template <typename V>
PIPELINE_HD void add_noise(const Instruction& in, V (&pixel)[kGroup], int group, Position<V> at) {
  PIPELINE_UNROLL
  for (int c = 0; c < kGroup; ++c) {
    const int channel = group * kGroup + c;
    if (channel >= in.colours) break;
    const NormalPair<V> normal = normal_pair<V>(in.random_key, at.x, at.y, channel);
    const V real = pixel[c] + in.k[0] * normal.first;
    const V imaginary = in.k[0] * normal.second;
    pixel[c] = in.opcode == Opcode::rician_noise ? square_root(real * real + imaginary * imaginary) : real;
  }
}

template <typename V, int N, typename Where>
PIPELINE_HD void execute_long(const Instruction& in, V (&v)[kGroup][N], int group, const Where& where) {
  PIPELINE_NO_UNROLL
  for (int n = 0; n < N; ++n) {
    V pixel[kGroup] = {v[0][0], v[1][0], v[2][0], v[3][0]};
    if (in.opcode == Opcode::table_1d) {
      look_up_1d(in, pixel);
    } else if (in.opcode == Opcode::table_3d) {
      look_up_3d(in, pixel);
    } else {
      add_noise(in, pixel, group, where(n));
    }
    PIPELINE_UNROLL
    for (int c = 0; c < kGroup; ++c) v[c][0] = pixel[c];
    rotate_slots(v);
  }
}

template <typename V, int N, typename Function>
PIPELINE_HD void each_colour(V (&v)[kGroup][N], int colours, const float (&k)[12], const Function& function) {
  PIPELINE_UNROLL
  for (int c = 0; c < kGroup; ++c) {
    if (c >= colours) continue;
    PIPELINE_UNROLL
    for (int n = 0; n < N; ++n) v[c][n] = function(v[c][n], k, c);
  }
}

template <typename V, int N>
PIPELINE_HD void multiply_by_matrix(const float (&k)[12], V (&v)[kGroup][N]) {
  PIPELINE_UNROLL
  for (int n = 0; n < N; ++n) {
    const V r = v[0][n];
    const V g = v[1][n];
    const V b = v[2][n];
    PIPELINE_UNROLL
    for (int c = 0; c < 3; ++c) v[c][n] = k[4 * c + 3] + k[4 * c] * r + k[4 * c + 1] * g + k[4 * c + 2] * b;
  }
}

template <typename V, int N>
PIPELINE_HD void weigh_by_alpha(const Instruction& in, V (&v)[kGroup][N]) {
  PIPELINE_UNROLL
  for (int n = 0; n < N; ++n) {
    V factor = in.colours == 1 ? v[1][n] : v[3][n];
    if (in.opcode == Opcode::unpremultiply) factor = factor > 1e-30F ? 1.0F / factor : splat<V>(1.0F);
    v[0][n] *= factor;
    if (in.colours == 1) continue;
    v[1][n] *= factor;
    v[2][n] *= factor;
  }
}

template <typename V, int N>
PIPELINE_HD void move_channels(Opcode opcode, V (&v)[kGroup][N]) {
  const bool spreads = opcode == Opcode::spread_to_rgb;
  PIPELINE_UNROLL
  for (int n = 0; n < N; ++n) {
    if (spreads) v[3][n] = v[1][n];
    v[1][n] = spreads ? v[0][n] : v[3][n];
    v[2][n] = v[0][n];
  }
}

template <Opcode... kOpcodes>
inline constexpr unsigned kAnyOf = ((1U << static_cast<int>(kOpcodes)) | ...);

}  // namespace execute_detail

// Runs `program` on N pixels, v[channel][pixel]; decoding an instruction once for all of them keeps the
// interpreter's share small. where(n) gives a pixel's Position.
template <typename V, int N, typename Where>
PIPELINE_HD void execute(const PixelProgram& program, V (&v)[kGroup][N], int group, const Where& where) {
  using execute_detail::each_colour;
  // A row of ifs in the usual order of a grade, and not a switch: around a switch the CUDA compiler copies
  // all of `v` for every instruction.
  if (program.size == 0) return;
  int next = 0;
  const auto opcode_bit = [&]() PIPELINE_INLINE {
    return next < program.size ? 1U << static_cast<int>(program.code[next].opcode) : 0;
  };
  unsigned pending = opcode_bit();
  const auto run_if = [&](unsigned opcodes, const auto& body) PIPELINE_INLINE {
    if ((pending & opcodes) == 0) return;
    const Instruction& in = program.code[next++];
    pending = opcode_bit();
    if (group == 0 || in.opcode < Opcode::matrix) body(in);
  };
  const auto map_if = [&](unsigned opcodes, const auto& function) PIPELINE_INLINE {
    run_if(opcodes, [&](const Instruction& in) PIPELINE_INLINE {
      const Instruction copy = in;  // In registers, so that each constant is fetched once.
      each_colour(v, copy.colours - group * kGroup, copy.k, function);
    });
  };
  using execute_detail::kAnyOf;
  using Constants = const float (&)[12];
  while (pending != 0) {
    run_if(kAnyOf<Opcode::premultiply, Opcode::unpremultiply>,
           [&](const Instruction& in) PIPELINE_INLINE { execute_detail::weigh_by_alpha(in, v); });
    map_if(kAnyOf<Opcode::curve>, [](V x, Constants k, int) PIPELINE_INLINE {
      const V curved = k[2] * power(x * k[3] + k[4], k[5]) + k[6];
      const V straight = x * k[1];
      return x < k[0] ? straight : curved;
    });
    map_if(kAnyOf<Opcode::affine>,
           [](V x, Constants k, int c) PIPELINE_INLINE { return x * k[c] + k[4 + c]; });
    map_if(kAnyOf<Opcode::power>, [](V x, Constants k, int c) PIPELINE_INLINE {
      const V raised = power(x, k[c]);
      return x > 0.0F ? raised : x;
    });
    run_if(kAnyOf<Opcode::matrix>,
           [&](const Instruction& in) PIPELINE_INLINE { execute_detail::multiply_by_matrix(in.k, v); });
    map_if(kAnyOf<Opcode::clamp>,
           [](V x, Constants k, int) PIPELINE_INLINE { return clamped(x, k[0], k[1]); });
    map_if(kAnyOf<Opcode::threshold>,
           [](V x, Constants k, int) PIPELINE_INLINE { return x > k[0] ? splat<V>(1.0F) : V{}; });
    run_if(kAnyOf<Opcode::drop_to_grey, Opcode::spread_to_rgb>,
           [&](const Instruction& in) PIPELINE_INLINE { execute_detail::move_channels(in.opcode, v); });
    run_if(kAnyOf<Opcode::gaussian_noise, Opcode::rician_noise, Opcode::table_1d, Opcode::table_3d>,
           [&](const Instruction& in) PIPELINE_INLINE { execute_detail::execute_long(in, v, group, where); });
  }
}

}  // namespace pipeline
