#pragma once

// The CPU skeletons. They supply the loops, threads, borders and conversions; an operation supplies the rest.

#include <functional>

#include "stages/core/window.h"
#include "stages/cpu/isa.h"
#include "stages/cpu/rows.h"

namespace pipeline {

struct Area {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
  int group = 0;
};

// Covers what the sink asks for, and each group of its channels, with areas of at most this size.
void for_each_area(const Sink& sink, CpuContext& context, int width, int height,
                   const std::function<void(const Area&)>& body);

// Calls pixel_at(x, y, group) for each pixel: the plain path.
template <typename PixelAt>
void gather_on_cpu(const Sink& sink, CpuContext& context, const PixelAt& pixel_at) {
  for_each_area(sink, context, 256, 4, [&](const Area& area) {
    for (int y = area.y; y < area.y + area.height; ++y) {
      for (int x = area.x; x < area.x + area.width; ++x)
        store_pixel(sink, x, y, area.group, pixel_at(x, y, area.group));
    }
  });
}

// For an operation whose arithmetic is `plain(source, x, y, group)`.
template <typename Plain>
void gather_on_cpu(const Operands& operands, CpuContext& context, const Plain& plain) {
  gather_on_cpu(operands.sink, context,
                [&](int x, int y, int group) { return plain(operands.sources[0], x, y, group); });
}

// A few output rows and the input under their windows. in[j] + c * pitch + i is channel c at (i, j) from the
// corner of the first pixel's window. Kernels may fill whole vectors and all StencilShape::rows.
struct Block : Area {
  const float* const* in = nullptr;
  float* const* out = nullptr;
  std::ptrdiff_t pitch = 0;
  int planes = 0;
  Shape input;
  float* scratch = nullptr;  // StencilShape::scratch_rows times `pitch`.
};

struct StencilShape {
  Window window;  // A kernel that pads its window gives the padded one.
  Pixel fill;
  int rows = 1;  // Of a block.
  int width = 512;
  int scratch_rows = 0;
  int sources = 1;  // In a row of Block::in, each one's kGroup planes follow those of the one before.

  // Otherwise the plain path, which needs no working memory, has to do.
  bool is_practical() const;
};

// Walks down strips of the image with a ring of input rows that stays in the cache.
void stencil_on_cpu(const Operands& operands, CpuContext& context, const StencilShape& shape,
                    const std::function<void(const Block&)>& compute);

// For an operation with both a plain function and a simd_kernel(kernel, Block).
template <typename Kernel>
void stencil_or_gather_on_cpu(const Operands& operands, CpuContext& context, const StencilShape& shape,
                              const Kernel& kernel) {
  if (!shape.is_practical()) return gather_on_cpu(operands, context, kernel);
  stencil_on_cpu(operands, context, shape, [&](const Block& block) { run_simd(kernel, block); });
}

}  // namespace pipeline
