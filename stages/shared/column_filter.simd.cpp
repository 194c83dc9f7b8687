#include "stages/shared/column_filter.h"
#include "stages/cpu/simd.h"

namespace pipeline {
namespace {

using DoubleVec = double __attribute__((vector_size(8 * kLanes), aligned(64)));

// One vector of columns. Results replace the rows above those still to be read.
struct Columns {
  float* top;
  std::ptrdiff_t stride;
  int x;

  PIPELINE_HD Vec operator[](int y) const { return load(top + y * stride); }
  PIPELINE_HD void set(int y, Vec value) const { store_lanes(top + y * stride, value); }
};

void convolve(const ColumnKernel& kernel, const ColumnStrip& strip, const Columns& columns) {
  constexpr int kRows = 8;
  constexpr int kTaps = 4;
  for (int y = 0; y < strip.area.height; y += kRows) {
    Vec sums[kRows] = {};
    for (int j = 0; j < kernel.window.y.size; j += kTaps) {
      PIPELINE_UNROLL
      for (int row = 0; row < kRows + kTaps - 1; ++row) {
        const Vec value = columns[y + j + row];
        PIPELINE_UNROLL
        for (int tap = 0; tap < kTaps; ++tap) {
          if (row >= tap && row - tap < kRows) sums[row - tap] += kernel.weights[j + tap] * value;
        }
      }
    }
    PIPELINE_UNROLL
    for (int n = 0; n < kRows; ++n) columns.set(y + n, sums[n] * kernel.gain(y + n, strip.input.height));
  }
}

// Van Herk's method: cut into blocks of the window's size, each window is the end of one block and the start
// of the next. Unlike a running sum it never subtracts, so one huge value cannot spoil the pixels after it.
template <typename Total, typename Finish>
PIPELINE_HD void slide(const ColumnKernel& kernel, const ColumnStrip& strip, const Columns& columns,
                       const Finish& finish) {
  const int size = kernel.window.y.size;
  const auto term = [&](int y) PIPELINE_INLINE { return convert<Total>(kernel.term(columns[y])); };
  const auto combine = [&](Total a, Total b) PIPELINE_INLINE {
    if constexpr (std::is_same_v<Total, Vec>) {
      return kernel.combine(a, b);
    } else {
      return a + b;
    }
  };
  auto* ends = reinterpret_cast<Total*>(strip.scratch);
  for (int block = 0; block < strip.area.height; block += size) {
    Total end = convert<Total>(kernel.identity<Vec>());
    Total start = end;
    for (int j = size - 1; j >= 0; --j) ends[j] = end = combine(end, term(block + j));
    for (int j = 0; j < lesser(size, strip.area.height - block); ++j) {
      columns.set(block + j, finish(combine(ends[j], start), block + j));
      start = combine(start, term(block + size + j));
    }
  }
}

void filter(const ColumnKernel& kernel, const ColumnStrip& strip, const Columns& columns) {
  if (kernel.reduction == Reduction::weighted) return convolve(kernel, strip, columns);
  if (kernel.reduction != Reduction::level_mean) {
    return slide<Vec>(kernel, strip, columns, [&](Vec total, int y) PIPELINE_INLINE {
      return kernel.reduction == Reduction::mean
                 ? total / static_cast<float>(kernel.count(kernel.window.y, y, strip.input.height))
                 : total;
    });
  }
  slide<DoubleVec>(kernel, strip, columns, [&](DoubleVec total, int y) PIPELINE_INLINE {
    Vec means{};
    for (int lane = 0; lane < lesser(int{kLanes}, strip.input.width - columns.x); ++lane) {
      means[lane] = kernel.finish(total[lane], columns.x + lane, y, strip.input);
    }
    return means;
  });
}

}  // namespace

template <>
void simd_kernel<kIsa>(const ColumnKernel& kernel, const ColumnStrip& strip) {
  const Area& area = strip.area;
  const std::ptrdiff_t stride = strip.pitch * kGroup;
  for (int c = 0; c < strip.planes; ++c) {
    float* plane = strip.in + c * strip.pitch;
    if (area.group * kGroup + c == kernel.kept_channel) {
      plane += kernel.window.y.before * stride;
    } else {
      for (int x = 0; x < area.width; x += kLanes) filter(kernel, strip, {plane + x, stride, area.x + x});
    }
    transpose(plane, stride, strip.out + c * strip.out_pitch, strip.out_pitch * kGroup, area.width,
              area.height);
  }
}

}  // namespace pipeline
