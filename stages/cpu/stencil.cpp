#include "stages/cpu/stencil.h"

#include <algorithm>
#include <vector>

namespace pipeline {

void for_each_area(const Sink& sink, CpuContext& context, int width, int height,
                   const std::function<void(const Area&)>& body) {
  const std::size_t across = ceil_div(sink.width(), width);
  const std::size_t down = ceil_div(sink.view.rows.count, height);
  context.parallel_for(across * down * group_count(sink.channels), [&](std::size_t index) {
    const int x = static_cast<int>(index % across) * width;
    const int y = sink.view.rows.first + static_cast<int>(index / across % down) * height;
    body({x, y, std::min(width, sink.width() - x), std::min(height, sink.end_row() - y),
          static_cast<int>(index / across / down)});
  });
}

bool StencilShape::is_practical() const {
  constexpr std::size_t kMostPixels = std::size_t{1} << 23;
  return static_cast<std::size_t>(width + window.x.size) *
             ((rows + window.y.size) * sources + scratch_rows) <=
         kMostPixels;
}

void stencil_on_cpu(const Operands& operands, CpuContext& context, const StencilShape& shape,
                    const std::function<void(const Block&)>& compute) {
  const Source& source = operands.sources[0];
  const Window& window = shape.window;
  const Outside outside{window.border, shape.fill};
  const int halo = window.y.size - 1;
  const int ring_rows = shape.rows + halo;
  const std::ptrdiff_t pitch = pitch_for(shape.width + window.x.size - 1);
  // Tall enough that the halo is a small part of what an area loads.
  const int height = round_up(std::clamp(8 * halo, 64, 192), shape.rows);

  for_each_area(operands.sink, context, shape.width, height, [&](const Area& area) {
    const int buffers = ring_rows + shape.rows;
    const std::ptrdiff_t row_floats = pitch * kGroup * shape.sources;
    float* memory = thread_scratch(row_floats * buffers + pitch * shape.scratch_rows);
    std::vector<float*> rows(buffers);
    for (int i = 0; i < buffers; ++i) rows[i] = memory + row_floats * i;

    Block block{area,
                rows.data(),
                rows.data() + ring_rows,
                pitch,
                channels_in_group(source.channels, area.group),
                source.view.format.shape,
                memory + row_floats * buffers};
    for (; block.y < area.y + area.height; block.y += shape.rows) {
      block.height = std::min(shape.rows, area.y + area.height - block.y);
      for (int j = block.y == area.y ? 0 : halo; j < ring_rows; ++j) {
        for (int i = 0; i < shape.sources; ++i) {
          load_row(operands.sources[i], outside,
                   {rows[j] + pitch * kGroup * i, pitch, window.left(area.x), window.top(block.y) + j,
                    area.width + window.x.size - 1, area.group});
        }
      }
      compute(block);
      for (int j = 0; j < block.height; ++j)
        store_row(operands.sink, {block.out[j], pitch, area.x, block.y + j, area.width, area.group});
      std::rotate(rows.begin(), rows.begin() + shape.rows, rows.begin() + ring_rows);
    }
  });
}

}  // namespace pipeline
