#pragma once

#include "stages/shared/separable_kernel.h"

namespace pipeline {

struct SharpenKernel {
  Source original;
  int x = 0;  // Where in the original the blur starts.
  int y = 0;
  Sharpening sharpening;

  PIPELINE_HD Pixel operator()(const Source& blurred, int at_x, int at_y, int group) const {
    Pixel pixel = load_pixel(original, {}, x + at_x, y + at_y, group);
    const Pixel blur = load_pixel(blurred, {}, at_x, at_y, group);
    for (int c = 0; c < kGroup; ++c) pixel[c] = sharpening(pixel[c], blur[c]);
    return pixel;
  }
};

// The last step of an unsharp mask whose blur took passes of its own. Its sources are the blur and the
// original.
class Sharpen final : public Operation {
 public:
  Sharpen(Shape original, const Window& blur, Sharpening sharpening);

  Shape output_shape() const override { return output_; }
  RowRange rows_read(std::size_t source, RowRange rows) const override;
  void run_plain(const Operands& operands, CpuContext& context) const override;
  void run_cpu(const Operands& operands, CpuContext& context) const override;
  void run_cuda(const Operands& operands, CudaContext& context) const override;

 private:
  SharpenKernel kernel_for(const Operands& operands) const {
    return {operands.sources[1], x_, y_, sharpening_};
  }

  Shape output_;
  int x_;
  int y_;
  Sharpening sharpening_;
};

}  // namespace pipeline
