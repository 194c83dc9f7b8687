#include "stages/cpu/rows.h"

#include <vector>

#include "stages/cpu/isa.h"

namespace pipeline {

void load_row(const Source& source, const Outside& outside, const PlanarRow& row) {
  const int y = resolve(outside.border, row.y, source.height());
  const int begin = y < 0 ? 0 : clamped(-row.x, 0, row.count);
  const int end = y < 0 ? 0 : clamped(source.width() - row.x, begin, row.count);
  if (begin < end)
    run_simd(source, PlanarRow{row.data + begin, row.pitch, row.x + begin, y, end - begin, row.group});

  const auto fill = [&](int from, int to) {
    const bool is_constant = y < 0 || outside.border == Border::clamp || outside.border >= Border::zero;
    Pixel pixel;
    for (int i = from; i < to; ++i) {
      if (i == from || !is_constant) pixel = load_pixel(source, outside, row.x + i, row.y, row.group);
      for (int c = 0; c < kGroup; ++c) row.data[c * row.pitch + i] = pixel[c];
    }
  };
  fill(0, begin);
  fill(end, row.count);
}

void store_row(const Sink& sink, const PlanarRow& row) { run_simd(sink, row); }

float* thread_scratch(std::size_t floats) {
  struct alignas(64) Line {
    float values[16];
  };
  thread_local std::vector<Line> lines;
  if (lines.size() * 16 < floats) lines = std::vector<Line>(floats / 16 + 1);
  return lines.data()->values;
}

}  // namespace pipeline
