// Columns first, as the input rows stream by; then rows, transposed so that a vector holds one column of
// several rows and no gather is needed.

#include "stages/cpu/simd.h"
#include "stages/resize/resize_kernel.h"

namespace pipeline {
namespace {

constexpr int kBatchRows = 8;

// Planar rows in this thread's scratch.
struct Rows {
  float* data;
  std::ptrdiff_t pitch;

  float* at(int row, int c = 0) const { return data + (row * kGroup + c) * pitch; }
};

void add_rows(const float* in, std::ptrdiff_t stride, const float* weights, int count, bool starts,
              float* sums, int width) {
  constexpr int kVectors = 4;
  for (int x = 0; x < width; x += kVectors * kLanes) {
    Vec sum[kVectors];
    PIPELINE_UNROLL
    for (int n = 0; n < kVectors; ++n) sum[n] = starts ? Vec{} : load(sums + x + n * kLanes);
    for (int j = 0; j < count; ++j) {
      PIPELINE_UNROLL
      for (int n = 0; n < kVectors; ++n) sum[n] += weights[j] * load(in + j * stride + x + n * kLanes);
    }
    PIPELINE_UNROLL
    for (int n = 0; n < kVectors; ++n) store_lanes(sums + x + n * kLanes, sum[n]);
  }
}

void filter_columns(const ResizeKernel& kernel, const Source& source, const Area& area, const Rows& batch,
                    const Rows& sums) {
  const AxisView& y = kernel.y;
  const int span = kernel.x.span(area.x, area.width);
  const int end = y.first[area.y] + y.span(area.y, area.height);
  for (int top = y.first[area.y]; top < end; top += kBatchRows) {
    const int bottom = lesser(top + kBatchRows, end);
    for (int j = top; j < bottom; ++j)
      load_row(source, kernel.outside,
               {batch.at(j - top), batch.pitch, kernel.x.first[area.x], j, span, area.group});
    for (int c = 0; c < channels_in_group(source.channels, area.group); ++c) {
      for (int n = 0; n < area.height; ++n) {
        const int first = y.first[area.y + n];
        const int from = greater(first, top);
        const int count = lesser(first + y.taps, bottom) - from;
        if (count <= 0) continue;
        float weights[kBatchRows];
        for (int j = 0; j < count; ++j) weights[j] = y.weight(area.y + n, from - first + j);
        add_rows(batch.at(from - top, c), batch.pitch * kGroup, weights, count, from == first, sums.at(n, c),
                 span);
      }
    }
  }
}

// in[i] and out[i] are vectors. Four sums at once hide the latency of each.
void filter_turned_rows(const AxisView& x, const Area& area, const float* in, float* out) {
  constexpr int kSums = 4;
  for (int i = 0; i < area.width; i += kSums) {
    Vec sums[kSums] = {};
    int positions[kSums];
    const float* columns[kSums];
    PIPELINE_UNROLL
    for (int n = 0; n < kSums; ++n) {
      positions[n] = area.x + lesser(i + n, area.width - 1);
      columns[n] = in + static_cast<std::ptrdiff_t>(x.first[positions[n]] - x.first[area.x]) * kLanes;
    }
    for (std::ptrdiff_t tap = 0; tap < x.taps; ++tap) {
      const float* weights = x.weights + tap * x.size;
      PIPELINE_UNROLL
      for (int n = 0; n < kSums; ++n) sums[n] += weights[positions[n]] * load(columns[n] + tap * kLanes);
    }
    __builtin_memcpy(out + static_cast<std::ptrdiff_t>(i) * kLanes, sums, sizeof sums);
  }
}

}  // namespace

template <>
void simd_kernel<kIsa>(const ResizeKernel& kernel, const Source& source, const Sink& sink, const Area& area) {
  const int span = kernel.x.span(area.x, area.width);
  const std::ptrdiff_t in_pitch = pitch_for(span);
  const std::ptrdiff_t out_pitch = pitch_for(area.width);
  const int rows = round_up(area.height, kLanes);
  const Rows batch{thread_scratch((in_pitch * (kBatchRows + rows) + out_pitch * kLanes) * kGroup +
                                  (in_pitch + out_pitch) * kLanes),
                   in_pitch};
  const Rows sums{batch.at(kBatchRows), in_pitch};
  const Rows results{sums.at(rows), out_pitch};
  float* turned = results.at(kLanes);
  float* turned_results = turned + in_pitch * kLanes;

  filter_columns(kernel, source, area, batch, sums);
  for (int y = 0; y < area.height; y += kLanes) {
    for (int c = 0; c < channels_in_group(source.channels, area.group); ++c) {
      transpose(sums.at(y, c), in_pitch * kGroup, turned, kLanes, span, kLanes);
      filter_turned_rows(kernel.x, area, turned, turned_results);
      transpose(turned_results, kLanes, results.at(0, c), out_pitch * kGroup, kLanes, area.width);
    }
    for (int n = 0; n < lesser(int{kLanes}, area.height - y); ++n)
      store_row(sink, {results.at(n), out_pitch, area.x, area.y + y + n, area.width, area.group});
  }
}

}  // namespace pipeline
