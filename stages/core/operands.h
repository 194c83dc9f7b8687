#pragma once

// What an operation reads and writes, on the host or on a device, and plain access to one pixel of it.

#include <cstddef>
#include <vector>

#include "stages/core/border.h"
#include "stages/core/execute.h"
#include "stages/core/sample.h"

namespace pipeline {

PIPELINE_HD constexpr int ceil_div(int value, int step) { return (value + step - 1) / step; }
PIPELINE_HD constexpr int round_up(int value, int step) { return ceil_div(value, step) * step; }

struct RowRange {
  int first = 0;
  int count = 0;
};

// An image of which `rows` are in memory. They may run past the last row and go on from row 0.
struct ImageView {
  std::byte* data = nullptr;
  ImageFormat format;
  RowRange rows;

  // Kernels round their tiles up, so a row that is not held gives one that is; its values go unused.
  template <typename T>
  PIPELINE_HD T* row(int y) const {
    int held = y - rows.first;
    if (held < 0) held += format.shape.height;
    return reinterpret_cast<T*>(data) + lesser(held, rows.count - 1) * format.shape.row_samples();
  }
};

PIPELINE_HD int group_count(int channels) { return ceil_div(channels, kGroup); }
PIPELINE_HD int channels_in_group(int channels, int group) {
  return lesser(channels - group * kGroup, int{kGroup});
}

// Calls function.operator()<planes>(), for code that needs the count at compile time.
template <typename Function>
PIPELINE_HD void with_channel_count(int planes, const Function& function) {
  if (planes == 3) return function.template operator()<3>();
  if (planes == 1) return function.template operator()<1>();
  if (planes == 2) return function.template operator()<2>();
  function.template operator()<4>();
}

struct Source {
  ImageView view;
  PixelProgram prologue;
  int channels = 0;  // After the prologue.

  PIPELINE_HD int width() const { return view.format.shape.width; }
  PIPELINE_HD int height() const { return view.format.shape.height; }
  PIPELINE_HD bool holds(int x, int y) const { return x >= 0 && x < width() && y >= 0 && y < height(); }
};

// An operation fills view.rows and no others.
struct Sink {
  ImageView view;
  PixelProgram epilogue;
  int channels = 0;  // Before the epilogue.
  Quantizer quantizer;

  PIPELINE_HD int width() const { return view.format.shape.width; }
  PIPELINE_HD int end_row() const { return view.rows.first + view.rows.count; }
};

struct Operands {
  std::vector<Source> sources;
  Sink sink;
};

// One group of channels; those that the image lacks mean nothing.
struct Pixel {
  float v[kGroup] = {};

  PIPELINE_HD float& operator[](int c) { return v[c]; }
  PIPELINE_HD float operator[](int c) const { return v[c]; }
  PIPELINE_HD void add(const Pixel& other, float weight) {
    for (int c = 0; c < kGroup; ++c) v[c] += weight * other[c];
  }
};

// What lies beyond the image's edge.
struct Outside {
  Border border = Border::clamp;
  Pixel fill;  // Where the border gives no pixel.
};

// The stored values, before any prologue.
PIPELINE_HD Pixel load_stored(const ImageView& view, int x, int y, int group) {
  const int channels = view.format.shape.channels;
  Pixel pixel;
  with_sample_type(view.format.type, [&](auto type) PIPELINE_INLINE {
    const auto* from = view.row<decltype(type)>(y) + static_cast<std::size_t>(x) * channels + group * kGroup;
    for (int c = 0; c < kGroup; ++c) {
      if (group * kGroup + c < channels) pixel[c] = to_intensity(from[c]);
    }
  });
  return pixel;
}

// After any epilogue.
PIPELINE_HD void store_finished(const Sink& sink, int x, int y, int group, const Pixel& pixel) {
  const int channels = sink.view.format.shape.channels;
  with_sample_type(sink.view.format.type, [&](auto type) PIPELINE_INLINE {
    using T = decltype(type);
    T* to = sink.view.row<T>(y) + static_cast<std::size_t>(x) * channels + group * kGroup;
    for (int c = 0; c < kGroup; ++c) {
      if (group * kGroup + c < channels) to[c] = from_intensity<T>(pixel[c], sink.quantizer);
    }
  });
}

#ifdef __CUDACC__
#define PIPELINE_OUT_OF_LINE static __host__ __device__ __noinline__
#else
#define PIPELINE_OUT_OF_LINE static __attribute__((noinline))
#endif

// These two are large, and no fast path calls them for most pixels.
[[maybe_unused]] PIPELINE_OUT_OF_LINE Pixel execute(const PixelProgram& program, Pixel pixel, int x, int y,
                                                    int group) {
  float v[kGroup][1] = {{pixel[0]}, {pixel[1]}, {pixel[2]}, {pixel[3]}};
  execute(program, v, group, [&](int) PIPELINE_INLINE { return Position<float>{x, y}; });
  return {{v[0][0], v[1][0], v[2][0], v[3][0]}};
}

[[maybe_unused]] PIPELINE_OUT_OF_LINE Pixel load_pixel(const Source& source, const Outside& outside, int x,
                                                       int y, int group) {
  x = resolve(outside.border, x, source.width());
  y = resolve(outside.border, y, source.height());
  if (x < 0 || y < 0) return outside.fill;
  const Pixel stored = load_stored(source.view, x, y, group);
  return source.prologue.size == 0 ? stored : execute(source.prologue, stored, x, y, group);
}

PIPELINE_HD void store_pixel(const Sink& sink, int x, int y, int group, const Pixel& pixel) {
  store_finished(sink, x, y, group,
                 sink.epilogue.size == 0 ? pixel : execute(sink.epilogue, pixel, x, y, group));
}

}  // namespace pipeline
