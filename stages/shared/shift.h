#pragma once

#include "stages/core/operation.h"

namespace pipeline {

struct ShiftKernel {
  int x = 0;  // The input position of the output's corner.
  int y = 0;
  Outside outside;

  PIPELINE_HD Pixel operator()(const Source& source, int at_x, int at_y, int group) const {
    return load_pixel(source, outside, x + at_x, y + at_y, group);
  }
};

// A rectangle of the input, which may reach outside it: crop, pad, and the copy that carries per-pixel
// stages.
class Shift final : public Operation {
 public:
  explicit Shift(Shape input) : input_height_(input.rows()), output_(input) {}
  Shift(Shape input, const ShiftKernel& kernel, int width, int height)
      : input_height_(input.height), output_{width, height, input.channels}, kernel_(kernel) {}

  Shape output_shape() const override { return output_; }
  RowRange rows_read(std::size_t source, RowRange rows) const override;
  void run_plain(const Operands& operands, CpuContext& context) const override;
  void run_cpu(const Operands& operands, CpuContext& context) const override;
  void run_cuda(const Operands& operands, CudaContext& context) const override;

 private:
  int input_height_;
  Shape output_;
  ShiftKernel kernel_;
};

}  // namespace pipeline
