#pragma once

#include <vector>

#include "stages/core/operation.h"
#include "stages/resize/axis.h"

namespace pipeline {

// The input positions under a filter's central lobe.
struct Lobe {
  int first = 0;
  int last = 0;
};

struct AntiringKernel {
  const Source* original = nullptr;
  const Lobe* across = nullptr;
  const Lobe* down = nullptr;
  Outside outside;

  PIPELINE_HD Pixel operator()(const Source& resized, int x, int y, int group) const {
    Pixel low{{FLT_MAX, FLT_MAX, FLT_MAX, FLT_MAX}};
    Pixel high{{-FLT_MAX, -FLT_MAX, -FLT_MAX, -FLT_MAX}};
    for (int j = down[y].first; j <= down[y].last; ++j) {
      for (int i = across[x].first; i <= across[x].last; ++i) {
        const Pixel near = load_pixel(*original, outside, i, j, group);
        for (int c = 0; c < kGroup; ++c) {
          low[c] = lesser(near[c], low[c]);
          high[c] = greater(near[c], high[c]);
        }
      }
    }
    Pixel pixel = load_pixel(resized, {}, x, y, group);
    for (int c = 0; c < kGroup; ++c) pixel[c] = clamped(pixel[c], low[c], high[c]);
    return pixel;
  }
};

// Keeps each pixel of a resized image between the nearest pixels of the original, which is source 1.
class Antiring final : public Operation {
 public:
  Antiring(Shape original, const AxisTable& x, const AxisTable& y, Border border);

  Shape output_shape() const override;
  RowRange rows_read(std::size_t source, RowRange rows) const override;
  void run_plain(const Operands& operands, CpuContext& context) const override;
  void run_cpu(const Operands& operands, CpuContext& context) const override { run_plain(operands, context); }
  void run_cuda(const Operands& operands, CudaContext& context) const override;

 private:
  Shape original_;
  std::vector<Lobe> across_;
  std::vector<Lobe> down_;
  Border border_;
};

}  // namespace pipeline
