#include "stages/shared/shift.h"

#include "stages/cpu/stencil.h"

namespace pipeline {

RowRange Shift::rows_read(std::size_t /*source*/, RowRange rows) const {
  return rows_behind({rows.first + kernel_.y, rows.count}, kernel_.outside.border, input_height_);
}

void Shift::run_plain(const Operands& operands, CpuContext& context) const {
  gather_on_cpu(operands, context, kernel_);
}

void Shift::run_cpu(const Operands& operands, CpuContext& context) const {
  constexpr int kWidth = 1024;
  for_each_area(operands.sink, context, kWidth, 32, [&](const Area& area) {
    const int pitch = pitch_for(kWidth);
    float* planes = thread_scratch(std::size_t{kGroup} * pitch);
    for (int y = area.y; y < area.y + area.height; ++y) {
      load_row(operands.sources[0], kernel_.outside,
               {planes, pitch, area.x + kernel_.x, y + kernel_.y, area.width, area.group});
      store_row(operands.sink, {planes, pitch, area.x, y, area.width, area.group});
    }
  });
}

void Shift::run_cuda(const Operands& operands, CudaContext& context) const {
  launch_cuda(operands, context, kernel_);
}

}  // namespace pipeline
