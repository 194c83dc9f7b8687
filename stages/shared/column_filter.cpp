#include "stages/shared/column_filter.h"

#include <utility>

namespace pipeline {

ColumnFilter::ColumnFilter(Shape input, const ColumnKernel& kernel, std::vector<float> weights)
    : input_(input),
      output_(kernel.window.output_shape(input)),
      weights_(std::move(weights)),
      kernel_(kernel) {
  std::swap(output_.width, output_.height);
  weights_.resize(round_up(static_cast<int>(weights_.size()), ColumnKernel::kWeightChunk));
  kernel_.weights = weights_.data();
}

void ColumnFilter::run_plain(const Operands& operands, CpuContext& context) const {
  gather_on_cpu(operands, context, kernel_);
}

void ColumnFilter::run_cpu(const Operands& operands, CpuContext& context) const {
  const Source& source = operands.sources[0];
  const Window& window = kernel_.window;
  const int length = output_.width;
  // Kernels fill whole vectors of results, and the last of those read on through the padded weights.
  const int rows = round_up(length, kMostLanes) + round_up(window.y.size, ColumnKernel::kWeightChunk);
  // Only a prologue runs past the end of a row.
  const std::ptrdiff_t pitch = ColumnStrip::kWidth + (source.prologue.size > 0 ? kRowSlack : 0);
  const std::ptrdiff_t out_pitch = pitch_for(length);
  const std::size_t in_floats = pitch * kGroup * rows;
  const std::size_t out_floats = out_pitch * kGroup * ColumnStrip::kWidth;

  for_each_area(operands.sink, context, length, ColumnStrip::kWidth, [&](const Area& area) {
    float* memory = thread_scratch(in_floats + out_floats + std::size_t{2} * kMostLanes * window.y.size);
    const ColumnStrip strip{memory,
                            pitch,
                            memory + in_floats,
                            out_pitch,
                            memory + in_floats + out_floats,
                            {area.y, 0, area.height, length, area.group},
                            channels_in_group(source.channels, area.group),
                            input_};
    for (int j = 0; j < rows; ++j) {
      load_row(source, window.outside(),
               {memory + pitch * kGroup * j, pitch, area.y, window.top(0) + j, area.height, area.group});
    }
    run_simd(kernel_, strip);
    for (int i = 0; i < area.height; ++i) {
      store_row(operands.sink,
                {strip.out + out_pitch * kGroup * i, out_pitch, 0, area.y + i, length, area.group});
    }
  });
}

void ColumnFilter::run_cuda(const Operands& operands, CudaContext& context) const {
  ColumnKernel kernel = kernel_;
  kernel.weights = context.upload(weights_);
  launch_cuda(operands, context, kernel);
}

}  // namespace pipeline
