#pragma once

// The steps that a colour conversion is made of, and their arithmetic.

#include "stages/core/operands.h"
#include "stages/managed/aces1.h"
#include "stages/managed/aces2.h"

namespace pipeline {

struct ColorStep {
  enum class Kind : std::uint8_t {
    matrix,       // Nine factors by rows, then three offsets.
    clamp,        // To k[0]..k[1].
    power,        // As Opcode::curve.
    curves,       // A table for each channel, `size` floats apart, on CurveGrid.
    tetrahedral,  // A 3-D table over 0..1 with `size` quads a side, and red changing fastest.
    trilinear,    // Likewise.
    inks,         // A tetrahedral table for each of `size` levels of the fourth channel.
    glow,
    modify_red,
    surround,
    compress_gamut,
    render_aces2,
  };

  Kind kind = Kind::matrix;
  bool mirrors = false;  // A negative value gets the result of its magnitude, with its sign.
  int table = 0;         // Where its table starts among the kernel's.
  int size = 0;
  float k[12] = {};
};

// Spaced as floats are, so one table serves linear light and code values alike. The positive values come
// first, then the negative ones.
struct CurveGrid {
  static constexpr int kFractionBits = 15;    // Of a float's 23, which leaves 256 cells to an octave.
  static constexpr float kOffset = 0x1p-20F;  // Added to a magnitude, so that the first octave starts at 0.
  static constexpr float kLargest = 0x1.fffp16F;
  static constexpr int kOffsetBits = (127 - 20) << 23;
  static constexpr int kEachSign = (37 << (23 - kFractionBits)) + 2;
};

namespace color_detail {

template <typename V>
PIPELINE_HD V look_up_curve(const float* table, V x) {
  using Int = IntOf<V>;
  const V shifted = lesser(magnitude(x) + CurveGrid::kOffset, splat<V>(CurveGrid::kLargest));
  const Int place = same_bits<Int>(shifted) - CurveGrid::kOffsetBits;
  const Int index =
      (place >> CurveGrid::kFractionBits) + (x < 0.0F ? splat<Int>(CurveGrid::kEachSign) : Int{});
  constexpr int kCell = 1 << CurveGrid::kFractionBits;
  const V low = gather<V>(table, index);
  return low + convert<V>(place & (kCell - 1)) * (1.0F / kCell) * (gather<V>(table + 1, index) - low);
}

template <typename V>
struct Cell {
  IntOf<V> index;
  V fraction;
};

template <typename V>
PIPELINE_HD Cell<V> cell_of(V value, int side) {
  const V at = clamped(value, 0.0F, 1.0F) * static_cast<float>(side - 1);
  const IntOf<V> index = lesser(convert<IntOf<V>>(at), splat<IntOf<V>>(side - 2));
  return {index, at - convert<V>(index)};
}

template <typename V>
PIPELINE_HD void add_corner(const float* table, IntOf<V> index, V weight, Quad<V>& sum) {
  const Quad<V> corner = gather_quad<V>(table, index);
  PIPELINE_UNROLL
  for (int c = 0; c < 4; ++c) sum.v[c] += weight * corner.v[c];
}

template <typename V>
PIPELINE_HD Quad<V> look_up_lattice(const ColorStep& step, const float* table, const Quad<V>& pixel) {
  using Int = IntOf<V>;
  const int side = step.size;
  const Cell<V> r = cell_of(pixel.v[0], side);
  const Cell<V> g = cell_of(pixel.v[1], side);
  const Cell<V> b = cell_of(pixel.v[2], side);
  Int first = r.index + side * (g.index + side * b.index);
  Quad<V> sum{};
  if (step.kind == ColorStep::Kind::trilinear) {
    PIPELINE_NO_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      const auto share = [&](int bit, V fraction)
                             PIPELINE_INLINE { return (corner & bit) != 0 ? fraction : 1.0F - fraction; };
      add_corner(table, first + ((corner & 1) + side * ((corner >> 1 & 1) + side * (corner >> 2))),
                 share(1, r.fraction) * share(2, g.fraction) * share(4, b.fraction), sum);
    }
    return sum;
  }
  // From the cell's first corner to its last, along the axes in order of their fractions.
  const Rgb<V> fractions{r.fraction, g.fraction, b.fraction};
  const V most = fractions.most();
  const V least = fractions.least();
  const V middle = r.fraction + g.fraction + b.fraction - most - least;
  const Int step_r = splat<Int>(1);
  const Int step_g = splat<Int>(side);
  const Int step_b = splat<Int>(side * side);
  const Int longest = r.fraction == most ? step_r : (g.fraction == most ? step_g : step_b);
  const Int shortest = b.fraction == least ? step_b : (g.fraction == least ? step_g : step_r);
  const bool has_black = step.kind == ColorStep::Kind::inks;
  const Cell<V> black = has_black ? cell_of(pixel.v[3], side) : Cell<V>{};
  first += black.index * (side * side * side);
  PIPELINE_NO_UNROLL
  for (int layer = 0; layer < (has_black ? 2 : 1); ++layer, first += side * side * side) {
    const V weight = layer == 0 ? 1.0F - black.fraction : black.fraction;
    const Int last = first + step_r + step_g + step_b;
    add_corner(table, first, weight * (1.0F - most), sum);
    add_corner(table, first + longest, weight * (most - middle), sum);
    add_corner(table, last - shortest, weight * (middle - least), sum);
    add_corner(table, last, weight * least, sum);
  }
  return sum;
}

template <typename V>
PIPELINE_HD V apply_power(const ColorStep& step, V value) {
  const float* k = step.k;
  const V x = step.mirrors ? magnitude(value) : value;
  const V curved = k[2] * raised(x * k[3] + k[4], k[5]) + k[6];
  const V result = x < k[0] ? x * k[1] : curved;
  return step.mirrors ? with_sign_of(result, value) : result;
}

}  // namespace color_detail

struct ColorKernel {
  static constexpr int kMostSteps = 24;

  ColorStep steps[kMostSteps];
  int step_count = 0;
  bool makes_inks = false;  // The fourth channel comes from the 3-D table. Otherwise it stays.
  aces2::Constants rendering;
  const float* tables = nullptr;

  template <typename V>
  PIPELINE_HD Quad<V> run(const Quad<V>& pixel) const {
    using enum ColorStep::Kind;
    Rgb<V> c{pixel.v[0], pixel.v[1], pixel.v[2]};
    V fourth = pixel.v[3];
    PIPELINE_NO_UNROLL
    for (int i = 0; i < step_count; ++i) {
      const ColorStep& step = steps[i];
      const float* k = step.k;
      const float* table = tables + step.table;
      if (step.kind == matrix) {
        c = {c.dot(k) + k[9], c.dot(k + 3) + k[10], c.dot(k + 6) + k[11]};
      } else if (step.kind == clamp) {
        c = c.each([&](V x) PIPELINE_INLINE { return clamped(x, k[0], k[1]); });
      } else if (step.kind == ColorStep::Kind::power) {
        c = c.each([&](V x) PIPELINE_INLINE { return color_detail::apply_power(step, x); });
      } else if (step.kind == render_aces2) {
        c = aces2::render(rendering, table, c);
      } else if (step.kind == curves) {
        c = {color_detail::look_up_curve(table, c.r), color_detail::look_up_curve(table + step.size, c.g),
             color_detail::look_up_curve(table + step.size + step.size, c.b)};
      } else if (step.kind <= inks) {
        const Quad<V> found = color_detail::look_up_lattice(step, table, Quad<V>{{c.r, c.g, c.b, fourth}});
        c = {found.v[0], found.v[1], found.v[2]};
        if (makes_inks) fourth = found.v[3];
      } else if (step.kind == glow) {
        c = aces1::glow(c);
      } else if (step.kind == modify_red) {
        c = aces1::modify_red(c);
      } else if (step.kind == surround) {
        c = aces1::adapt_to_surround(c, k, step.mirrors);
      } else {
        c = aces1::compress_gamut(c, k);
      }
    }
    return {{c.r, c.g, c.b, fourth}};
  }

  PIPELINE_HD Pixel operator()(const Source& source, int x, int y, int group) const {
    Pixel pixel = load_stored(source.view, x, y, group);
    if (source.prologue.size > 0) pixel = execute(source.prologue, pixel, x, y, group);
    if (group > 0) return pixel;
    const Quad<float> result = run(Quad<float>{{pixel[0], pixel[1], pixel[2], pixel[3]}});
    return {{result.v[0], result.v[1], result.v[2], result.v[3]}};
  }
};

}  // namespace pipeline
