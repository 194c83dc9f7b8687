// Vectors run along the channels. A 3x3 layer takes Winograd's F(4x4, 3x3) (Lavin and Gray, 2016): 36
// products give 16 outputs, a quarter of the multiplications.

#include "stages/denoise/cpu_convolution.h"
#include "stages/cpu/simd.h"

namespace pipeline {
namespace {

// The sums that stay in registers.
constexpr int kRows = kIsa == Isa::avx512 ? 12 : 6;
constexpr int kColumns = 2 * kLanes;

// sums[row][kColumns] = left[row][depth] times kColumns columns of `panels`, for rows rounded up to kRows.
void multiply(const float* left, int rows, std::ptrdiff_t depth, const float* panels, int column,
              float* sums) {
  constexpr int kPanel = CpuConvolution::kPanelColumns;
  const float* right = panels + column / kPanel * kPanel * depth + column % kPanel;
  const std::ptrdiff_t second = kLanes == kPanel ? kPanel * depth : kLanes;
  for (std::ptrdiff_t first = 0; first < rows; first += kRows) {
    Vec held[kRows][2] = {};
    for (std::ptrdiff_t k = 0; k < depth; ++k) {
      const Vec low = load(right + k * kPanel);
      const Vec high = load(right + k * kPanel + second);
      PIPELINE_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const Vec factor = splat<Vec>(left[(first + row) * depth + k]);
        held[row][0] += factor * low;
        held[row][1] += factor * high;
      }
    }
    PIPELINE_UNROLL
    for (int i = 0; i < 2 * kRows; ++i) store_lanes(sums + (2 * first + i) * kLanes, held[i / 2][i % 2]);
  }
}

PIPELINE_HD void finish(Layer::Finish how, Vec sum, float* to) {
  if (how == Layer::Finish::add) sum += load(to);
  store_lanes(to, how == Layer::Finish::relu ? greater(sum, Vec{}) : sum);
}

// Both act in place, on six values that lie kStep apart.
template <int kStep>
PIPELINE_HD void into_winograd(Vec* d) {
  const Vec even = d[4 * kStep] - 4 * d[2 * kStep];
  const Vec odd = d[3 * kStep] - 4 * d[kStep];
  const Vec wide_even = d[4 * kStep] - d[2 * kStep];
  const Vec wide_odd = d[3 * kStep] - d[kStep];
  d[0] = 4 * (d[0] - d[2 * kStep]) + wide_even;
  d[5 * kStep] = d[5 * kStep] - d[3 * kStep] - 4 * wide_odd;
  d[kStep] = even + odd;
  d[2 * kStep] = even - odd;
  d[3 * kStep] = wide_even + 2 * wide_odd;
  d[4 * kStep] = wide_even - 2 * wide_odd;
}

template <int kStep>
PIPELINE_HD void out_of_winograd(Vec* m) {
  const Vec even = m[kStep] + m[2 * kStep];
  const Vec odd = m[kStep] - m[2 * kStep];
  const Vec wide_even = m[3 * kStep] + m[4 * kStep];
  const Vec wide_odd = m[3 * kStep] - m[4 * kStep];
  m[0] += even + wide_even;
  m[kStep] = odd + 2 * wide_odd;
  m[2 * kStep] = even + 4 * wide_even;
  m[3 * kStep] = odd + 8 * wide_odd + m[5 * kStep];
}

// The input around the square at (left, top), to each product's row.
void transform_square(const ProductRows& work, int left, int top, float* to, std::ptrdiff_t product_pitch) {
  const std::ptrdiff_t depth = work.layer->inputs;
  const bool is_inside = left > 0 && top > 0 && left + 4 < work.width && top + 4 < work.height;
  for (int channel = 0; channel < depth; channel += kLanes) {
    Vec square[36];
    for (int row = 0; row < 6; ++row) {
      const int y = top + row - 1;
      PIPELINE_UNROLL
      for (int column = 0; column < 6; ++column) {
        const int x = left + column - 1;
        const bool exists = is_inside || (x >= 0 && x < work.width && y >= 0 && y < work.height);
        square[6 * row + column] = exists ? load(work.input + (y * work.width + x) * depth + channel) : Vec{};
      }
      into_winograd<1>(&square[6 * row]);
    }
    for (int column = 0; column < 6; ++column) {
      into_winograd<6>(&square[column]);
      PIPELINE_UNROLL
      for (int row = 0; row < 6; ++row)
        store_lanes(to + (6 * row + column) * product_pitch + channel, square[6 * row + column]);
    }
  }
}

void finish_square(const ProductRows& work, int left, int top, int channel, const float* sums,
                   std::ptrdiff_t product_pitch) {
  const std::ptrdiff_t channels = CpuConvolution::stored_channels(*work.layer);
  const Layer::Finish how = work.layer->finish;
  const int columns = lesser(work.width - left, 4);
  Vec square[36];
  for (int column = 0; column < 6; ++column) {
    PIPELINE_UNROLL
    for (int row = 0; row < 6; ++row)
      square[6 * row + column] = load(sums + (6 * row + column) * product_pitch);
    out_of_winograd<6>(&square[column]);
  }
  for (int row = 0; row < lesser(work.height - top, 4); ++row) {
    out_of_winograd<1>(&square[6 * row]);
    float* to = work.output + ((top + row) * work.width + left) * channels + channel;
    PIPELINE_UNROLL
    for (int column = 0; column < 4; ++column) {
      if (column < columns) finish(how, square[6 * row + column], to + column * channels);
    }
  }
}

void convolve_3x3(const ProductRows& work) {
  const std::ptrdiff_t depth = work.layer->inputs;
  const int channels = CpuConvolution::stored_channels(*work.layer);
  const int across = ceil_div(work.width, 4);
  // The extra cache line keeps the 36 products out of one cache set.
  const std::ptrdiff_t left_pitch = ProductRows::kMost * depth + kMostLanes;
  constexpr std::ptrdiff_t kSumPitch = ProductRows::kMost * kColumns + kMostLanes;
  float* left = thread_scratch(36 * (left_pitch + kSumPitch));
  float* sums = left + 36 * left_pitch;
  for (int row = 0; row < round_up(work.count, kRows); ++row) {
    const int square = work.first + lesser(row, work.count - 1);
    transform_square(work, square % across * 4, square / across * 4, left + row * depth, left_pitch);
  }
  for (int column = 0; column < work.layer->outputs; column += kColumns) {
    for (int product = 0; product < 36; ++product) {
      multiply(left + product * left_pitch, work.count, depth, work.panels + product * depth * channels,
               column, sums + product * kSumPitch);
    }
    for (std::ptrdiff_t i = 0; i < 2 * work.count; ++i) {
      const int square = work.first + static_cast<int>(i / 2);
      finish_square(work, square % across * 4, square / across * 4, column + static_cast<int>(i % 2) * kLanes,
                    sums + i * kLanes, kSumPitch);
    }
  }
}

// Going down, a row holds the four pixels of a cell. Going up, each of the four has a product of its own.
void convolve_2x2(const ProductRows& work) {
  const bool is_down = work.layer->kind == Layer::Kind::down;
  const std::ptrdiff_t inputs = work.layer->inputs;
  const std::ptrdiff_t outputs = work.layer->outputs;
  const std::ptrdiff_t depth = is_down ? 4 * inputs : inputs;
  float* left = thread_scratch(ProductRows::kMost * (depth + kColumns));
  float* sums = left + ProductRows::kMost * depth;
  const auto in_cell = [&](int cell, int tap) PIPELINE_INLINE {
    return (cell / work.width * 2 + tap / 2) * 2 * work.width + cell % work.width * 2 + tap % 2;
  };
  for (int row = 0; row < round_up(work.count, kRows); ++row) {
    const int cell = work.first + lesser(row, work.count - 1);
    for (int tap = 0; tap < (is_down ? 4 : 1); ++tap) {
      __builtin_memcpy(left + row * depth + tap * inputs,
                       work.input + (is_down ? in_cell(cell, tap) : cell) * inputs, sizeof(float) * inputs);
    }
  }
  for (int tap = 0; tap < (is_down ? 1 : 4); ++tap) {
    for (int column = 0; column < outputs; column += kColumns) {
      multiply(left, work.count, depth, work.panels + tap * depth * outputs, column, sums);
      for (int row = 0; row < work.count; ++row) {
        float* to =
            work.output + (is_down ? work.first + row : in_cell(work.first + row, tap)) * outputs + column;
        for (std::ptrdiff_t lane = 0; lane < kColumns; lane += kLanes)
          finish(work.layer->finish, load(sums + std::ptrdiff_t{row} * kColumns + lane), to + lane);
      }
    }
  }
}

}  // namespace

template <>
void simd_kernel<kIsa>(const ProductRows& work) {
  if (work.layer->kind == Layer::Kind::same) return convolve_3x3(work);
  convolve_2x2(work);
}

}  // namespace pipeline
