#include "stages/shared/sharpen.h"

namespace pipeline {

Sharpen::Sharpen(Shape original, const Window& blur, Sharpening sharpening)
    : output_(blur.output_shape(original)),
      x_(blur.left(0) + blur.x.before),
      y_(blur.top(0) + blur.y.before),
      sharpening_(sharpening) {}

RowRange Sharpen::rows_read(std::size_t source, RowRange rows) const {
  return {rows.first + (source == 1 ? y_ : 0), rows.count};
}

void Sharpen::run_plain(const Operands& operands, CpuContext& context) const {
  gather_on_cpu(operands, context, kernel_for(operands));
}

void Sharpen::run_cpu(const Operands& operands, CpuContext& context) const {
  constexpr int kWidth = 512;
  using Quad = float __attribute__((vector_size(16)));
  for_each_area(operands.sink, context, kWidth, 32, [&](const Area& area) {
    const int pitch = pitch_for(kWidth);
    const int floats = kGroup * pitch;
    float* blur = thread_scratch(std::size_t{2} * floats);
    float* original = blur + floats;
    for (int y = area.y; y < area.y + area.height; ++y) {
      const PlanarRow row{blur, pitch, area.x, y, area.width, area.group};
      load_row(operands.sources[0], {}, row);
      load_row(operands.sources[1], {}, {original, pitch, area.x + x_, y + y_, area.width, area.group});
      for (int i = 0; i < floats; i += kLanesOf<Quad>) {
        store_lanes(blur + i, sharpening_(load_lanes<Quad>(original + i), load_lanes<Quad>(blur + i)));
      }
      store_row(operands.sink, row);
    }
  });
}

void Sharpen::run_cuda(const Operands& operands, CudaContext& context) const {
  launch_cuda(operands, context, kernel_for(operands));
}

}  // namespace pipeline
