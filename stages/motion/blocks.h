#pragma once

// The arithmetic of block matching, which every path shares. It is all in whole numbers, so every device
// finds the same vectors. training/motion.py is its twin.

#include <cstdint>

#include "stages/core/operands.h"

namespace pipeline::motion {

inline constexpr int kBlock = 8;    // Pixels from one vector to the next.
inline constexpr int kWindow = 16;  // The side of what is compared, centred on its block.
inline constexpr int kSteps = 16;   // Results are in sixteenths of a pixel.

struct Vector {
  int x = 0;
  int y = 0;
};

// One level of a pyramid of brightness, for all the frames: the frame itself, and then the others.
struct Level {
  std::int16_t* samples = nullptr;
  int width = 0;
  int height = 0;

  PIPELINE_HD int columns() const { return ceil_div(width, kBlock); }
  PIPELINE_HD int rows() const { return ceil_div(height, kBlock); }
  PIPELINE_HD std::size_t block_index(int column, int row, int other) const {
    return (static_cast<std::size_t>(other) * rows() + row) * columns() + column;
  }
  PIPELINE_HD std::int16_t* row(int y, int frame) const {
    return samples + (static_cast<std::size_t>(frame) * height + clamped(y, 0, height - 1)) * width;
  }
  PIPELINE_HD int at(int x, int y, int frame) const { return row(y, frame)[clamped(x, 0, width - 1)]; }
};

struct Brightness {
  const Source* frames;
  Level to;

  PIPELINE_HD void operator()(int x, int y, int frame) const {
    const Pixel pixel = load_pixel(frames[frame], {}, x, y, 0);
    const float sum = frames[frame].channels >= 3 ? pixel[0] + pixel[1] + pixel[2] : 3 * pixel[0];
    to.row(y, frame)[x] = static_cast<std::int16_t>(rintf(sum > 0 ? lesser(sum * 255, 1023.0F) : 0));
  }
};

// A binomial filter: three taps at the same size, or four at half of it.
template <int kStride>
struct Smoothing {
  Level from;
  Level to;

  PIPELINE_HD void operator()(int x, int y, int frame) const {
    const auto weight = [](int tap) { return tap == 0 || tap == kStride + 1 ? 1 : kStride + 1; };
    constexpr int kTotal = 16 * kStride * kStride;
    int sum = kTotal / 2;
    for (int j = 0; j < kStride + 2; ++j) {
      for (int i = 0; i < kStride + 2; ++i)
        sum += weight(i) * weight(j) * from.at(kStride * x + i - 1, kStride * y + j - 1, frame);
    }
    to.row(y, frame)[x] = static_cast<std::int16_t>(sum / kTotal);
  }
};

// The sum of a window's squared differences, less their mean, so that a change of light is not taken for
// motion.
PIPELINE_HD int cost_from(int sum, int sum_of_squares) {
  return sum_of_squares - static_cast<int>(std::int64_t{sum} * sum / (std::int64_t{kWindow} * kWindow));
}

// A paraboloid through the costs around a vector: its slopes, and its curvatures.
struct Paraboloid {
  int x = 0;
  int y = 0;
  int xx = 0;
  int yy = 0;
  int xy = 0;
};

// Finds each block's vector on one level, near those of the level above.
struct Matching {
  static constexpr int kRadius = 2;
  static constexpr int kSide = 2 * kRadius + 1;

  Level level;
  Level above;
  const Vector* parents = nullptr;  // None on the top level.
  Vector* vectors = nullptr;
  Paraboloid* fits = nullptr;  // On the bottom level alone.

  // cost(vector) compares this block's window.
  template <typename Cost>
  PIPELINE_HD void operator()(int column, int row, int other, const Cost& cost) const {
    const Vector start = best_start(column, row, other, cost);
    const int reach = fits == nullptr ? kRadius : kRadius - 1;
    int costs[kSide * kSide];
    int best = 0;
    int least = INT32_MAX;
    PIPELINE_NO_UNROLL
    for (int i = 0; i < kSide * kSide; ++i) {
      const int across = i % kSide - kRadius;
      const int down = i / kSide - kRadius;
      costs[i] = cost(Vector{start.x + across, start.y + down});
      // Noise alone makes some vector look best, so each step must earn its place.
      const int score = costs[i] + (costs[i] / 8 + 1) * (abs(across) + abs(down));
      if (score >= least || greater(abs(across), abs(down)) > reach) continue;
      least = score;
      best = i;
    }
    const std::size_t index = level.block_index(column, row, other);
    vectors[index] = {start.x + best % kSide - kRadius, start.y + best / kSide - kRadius};
    if (fits != nullptr) fits[index] = fit_around(costs + best);
  }

 private:
  // Of no motion and the vectors of the four nearest blocks above. The three farther ones must be clearly
  // better.
  template <typename Cost>
  PIPELINE_HD Vector best_start(int column, int row, int other, const Cost& cost) const {
    if (parents == nullptr) return {};
    const auto parent = [](int at, int is_second, int count) {
      return clamped(at / 2 + is_second * (at % 2 * 2 - 1), 0, count - 1);
    };
    Vector best;
    int least = cost(best);
    PIPELINE_NO_UNROLL
    for (int i = 0; i < 4; ++i) {
      const Vector half = parents[above.block_index(parent(column, i % 2, above.columns()),
                                                    parent(row, i / 2, above.rows()), other)];
      const Vector option{2 * half.x, 2 * half.y};
      int score = cost(option);
      if (i > 0) score += score / 8;
      if (score >= least) continue;
      least = score;
      best = option;
    }
    return best;
  }

  // Relative to the cost, so that a block that matches badly counts for little.
  PIPELINE_HD static Paraboloid fit_around(const int* centre) {
    const auto at = [&](int x, int y) { return std::int64_t{centre[y * kSide + x]}; };
    const std::int64_t xx = 2 * (at(-1, 0) + at(1, 0) - 2 * at(0, 0));
    const std::int64_t yy = 2 * (at(0, -1) + at(0, 1) - 2 * at(0, 0));
    const std::int64_t scale = at(0, 0) + greater<std::int64_t>(xx + yy, 0) / 64 + 256;
    const auto scaled = [&](std::int64_t term) {
      return static_cast<int>(clamped<std::int64_t>(term * 128 / scale, -(1 << 19), 1 << 19));
    };
    const bool is_exact = at(0, 0) == 0;
    return {is_exact ? 0 : scaled(at(1, 0) - at(-1, 0)), is_exact ? 0 : scaled(at(0, 1) - at(0, -1)),
            scaled(xx), scaled(yy), scaled((at(-1, -1) + at(1, 1) - at(1, -1) - at(-1, 1)) / 2)};
  }
};

// Adds up the paraboloids of a block and of those around it that move alike, and takes the lowest point.
struct Refinement {
  static constexpr int kDamping = 256;

  Level level;
  const Vector* vectors;
  const Paraboloid* fits;
  ImageView result;

  PIPELINE_HD void operator()(int column, int row, int other) const {
    const int line = other * level.rows() + row;
    if (line < result.rows.first || line >= result.rows.first + result.rows.count) return;
    const Vector own = vectors[level.block_index(column, row, other)];
    Paraboloid sum;
    for (int i = 0; i < 9; ++i) {
      const std::size_t index = level.block_index(clamped(column + i % 3 - 1, 0, level.columns() - 1),
                                                  clamped(row + i / 3 - 1, 0, level.rows() - 1), other);
      const Vector apart{own.x - vectors[index].x, own.y - vectors[index].y};
      if (abs(apart.x) > 1 || abs(apart.y) > 1) continue;
      const int weight = (i % 3 == 1 ? 2 : 1) * (i / 3 == 1 ? 2 : 1);
      const Paraboloid fit = fits[index];
      sum.x += weight * (fit.x + fit.xx * apart.x + fit.xy * apart.y);
      sum.y += weight * (fit.y + fit.xy * apart.x + fit.yy * apart.y);
      sum.xx += weight * fit.xx;
      sum.yy += weight * fit.yy;
      sum.xy += weight * fit.xy;
    }
    const int damping = kDamping + greater(sum.xx + sum.yy, 0) / 64;
    const std::int64_t xx = sum.xx + damping;
    const std::int64_t yy = sum.yy + damping;
    const std::int64_t xy = sum.xy;
    const std::int64_t determinant = xx * yy - xy * xy;
    const auto refined = [&](int whole, std::int64_t numerator) {
      std::int64_t step = 0;
      if (determinant > 0 && xx > 0)
        step = (2 * numerator * kSteps + (numerator < 0 ? -determinant : determinant)) / (2 * determinant);
      return static_cast<float>(whole) +
             static_cast<float>(clamped<std::int64_t>(step, -kSteps, kSteps)) / kSteps;
    };
    float* to = result.row<float>(line) + std::ptrdiff_t{2} * column;
    to[0] = refined(own.x, xy * sum.y - yy * sum.x);
    to[1] = refined(own.y, xy * sum.x - xx * sum.y);
  }
};

}  // namespace pipeline::motion
