#pragma once

#include "stages/shared/per_plane.h"

namespace pipeline {

struct DenseFilter {
  static constexpr int kLargestUnrolled = 7;
  static constexpr int kChunk = 4;  // Taps of a column that a larger window takes at once.

  // In the order of the window, column by column, padded with zeros to loaded_window().
  Window window;
  float unrolled[kLargestUnrolled * kLargestUnrolled] = {};  // As operands of the instructions, if they fit.
  const float* table = nullptr;                              // Otherwise.
  float total = 0;
  float least_total = 0;  // A sum of weights below this counts as 0.

  PIPELINE_HD int unrolled_side() const { return greater(greater(window.x.size, window.y.size), 3) | 1; }
  PIPELINE_HD bool is_unrolled() const { return unrolled_side() <= kLargestUnrolled; }

  PIPELINE_HD Window loaded_window() const {
    Window loaded = window;
    loaded.x.size = is_unrolled() ? unrolled_side() : window.x.size;
    loaded.y.size = is_unrolled() ? unrolled_side() : round_up(window.y.size, kChunk);
    return loaded;
  }

  template <typename At>
  PIPELINE_HD float pixel(const At& at, int x, int y, const Shape& input) const {
    const float* weights = is_unrolled() ? unrolled : table;
    float sum = 0;
    float inside = 0;
    for (int i = 0; i < window.x.size; ++i, weights += loaded_window().y.size) {
      for (int j = 0; j < window.y.size; ++j) {
        if (!window.counts(x, y, i, j, input)) continue;
        sum += weights[j] * at(i, j);
        inside += weights[j];
      }
    }
    if (!window.is_cut(x, y, input)) return sum;
    if (magnitude(total) > least_total && magnitude(inside) > least_total) return sum * (total / inside);
    // Weights that cancel cannot be normalised, so the pixel itself stands in for what is missing.
    return sum + (total - inside) * at(window.x.before, window.y.before);
  }

  template <int kTaps, typename V, typename At>
  PIPELINE_HD static void add_column(const float* weights, const At& at, V (&out)[kRunRows]) {
    PIPELINE_UNROLL
    for (int row = 0; row < kRunRows + kTaps - 1; ++row) {
      const V value = at(row);
      PIPELINE_UNROLL
      for (int j = 0; j < kTaps; ++j) {
        if (row >= j && row - j < kRunRows) out[row - j] += weights[j] * value;
      }
    }
  }

  template <int kSide, typename V, typename At>
  PIPELINE_HD void run_unrolled(const At& at, V (&out)[kRunRows]) const {
    PIPELINE_UNROLL
    for (int i = 0; i < kSide; ++i)
      add_column<kSide>(unrolled + i * kSide, [&](int j) PIPELINE_INLINE { return at(i, j); }, out);
  }

  template <typename V, typename At>
  PIPELINE_HD void run(const At& at, V (&out)[kRunRows]) const {
    for (V& sum : out) sum = V{};
    if (unrolled_side() == 3) return run_unrolled<3>(at, out);
    if (unrolled_side() == 5) return run_unrolled<5>(at, out);
    if (unrolled_side() == 7) return run_unrolled<7>(at, out);
    const float* weights = table;
    for (int i = 0; i < window.x.size; ++i) {
      PIPELINE_NO_UNROLL
      for (int first = 0; first < window.y.size; first += kChunk, weights += kChunk) {
        const float chunk[kChunk] = {weights[0], weights[1], weights[2], weights[3]};
        add_column<kChunk>(chunk, [&](int j) PIPELINE_INLINE { return at(i, first + j); }, out);
      }
    }
  }
};

struct SobelFilter {
  enum class Direction : std::uint8_t { magnitude, x, y };

  Window window;
  Direction direction = Direction::magnitude;
  float scale = 1;

  Window loaded_window() const { return window; }

  template <typename At>
  PIPELINE_HD auto gradient(const At& at) const {
    const auto along_x = (at(2, 0) - at(0, 0)) + 2.0F * (at(2, 1) - at(0, 1)) + (at(2, 2) - at(0, 2));
    const auto along_y = (at(0, 2) - at(0, 0)) + 2.0F * (at(1, 2) - at(1, 0)) + (at(2, 2) - at(2, 0));
    if (direction == Direction::magnitude) return scale * square_root(along_x * along_x + along_y * along_y);
    return scale * (direction == Direction::x ? along_x : along_y);
  }

  template <typename At>
  PIPELINE_HD float pixel(const At& at, int x, int y, const Shape& input) const {
    return gradient([&](int i, int j)
                        PIPELINE_INLINE { return window.counts(x, y, i, j, input) ? at(i, j) : at(1, 1); });
  }

  template <typename V, typename At>
  PIPELINE_HD void run(const At& at, V (&out)[kRunRows]) const {
    PIPELINE_UNROLL
    for (int n = 0; n < kRunRows; ++n)
      out[n] = gradient([&](int i, int j) PIPELINE_INLINE { return at(i, n + j); });
  }
};

}  // namespace pipeline
