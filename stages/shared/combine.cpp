#include "stages/shared/combine.h"

#include <utility>

#include "stages/cpu/stencil.h"

namespace pipeline {

void Combine::add(CombineStep step, const std::vector<Shape>& sources, std::function<float()> factor) {
  step.other = static_cast<int>(source_rows_.size());
  if (sources.size() > 1) step.second = step.other + 1;
  for (const Shape& source : sources) {
    const bool has_own_rows = step.kind == CombineStep::Kind::over || source.rows() != shape_.rows();
    source_rows_.push_back(has_own_rows ? source.rows() : 0);
  }
  kernel_.steps[kernel_.step_count++] = step;
  factors_.push_back(std::move(factor));
}

void Combine::add_program(int channels) {
  add({.kind = CombineStep::Kind::run}, {{1, 1, 1}}, {});
  shape_.channels = channels;
}

RowRange Combine::rows_read(std::size_t source, RowRange rows) const {
  return source_rows_[source] == 0 ? rows : RowRange{0, source_rows_[source]};
}

CombineKernel Combine::kernel_for(const Source* sources) const {
  CombineKernel kernel = kernel_;
  kernel.sources = sources;
  for (int i = 0; i < kernel.step_count; ++i) {
    if (factors_[i]) kernel.steps[i].factor = factors_[i]();
  }
  return kernel;
}

void Combine::run_plain(const Operands& operands, CpuContext& context) const {
  gather_on_cpu(operands, context, kernel_for(operands.sources.data()));
}

void Combine::run_cpu(const Operands& operands, CpuContext& context) const {
  const CombineKernel kernel = kernel_for(operands.sources.data());
  for_each_area(operands.sink, context, 512, 32,
                [&](const Area& area) { run_simd(kernel, operands.sink, area); });
}

void Combine::run_cuda(const Operands& operands, CudaContext& context) const {
  launch_cuda(operands, context, kernel_for(context.upload(operands.sources)));
}

}  // namespace pipeline
