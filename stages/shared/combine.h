#pragma once

#include <functional>
#include <vector>

#include "stages/core/operation.h"
#include "stages/shared/combine_kernel.h"

namespace pipeline {

// Steps of per-pixel arithmetic between the image, which is source 0, and the other sources.
class Combine final : public Operation {
 public:
  explicit Combine(Shape image) : shape_(image), source_rows_{0} {}

  // `sources` are the shapes of the step's other and second image, which become the next sources.
  void add(CombineStep step, const std::vector<Shape>& sources, std::function<float()> factor);
  // The next source's prologue runs on the image, and leaves so many channels. Its pixels are not read.
  void add_program(int channels);
  int steps_left() const { return CombineKernel::kMostSteps - kernel_.step_count; }

  Shape output_shape() const override { return shape_; }
  RowRange rows_read(std::size_t source, RowRange rows) const override;
  void run_plain(const Operands& operands, CpuContext& context) const override;
  void run_cpu(const Operands& operands, CpuContext& context) const override;
  void run_cuda(const Operands& operands, CudaContext& context) const override;

 private:
  CombineKernel kernel_for(const Source* sources) const;

  Shape shape_;
  CombineKernel kernel_;
  std::vector<std::function<float()>> factors_;
  std::vector<int> source_rows_;  // All of a source's rows, or 0 where it has the image's.
};

}  // namespace pipeline
