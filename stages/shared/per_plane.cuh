#pragma once

#include "cuda/kernels/stencil.cuh"
#include "stages/shared/per_plane.h"

namespace pipeline {

template <typename Filter>
struct PerPlaneTile {
  static constexpr int kThreads = 256;
  static constexpr int kBlocks = 4;

  PerPlane<Filter> kernel;

  __device__ __forceinline__ void operator()(const Source& source, const StencilTile& work) const {
    const Window& window = kernel.window;
    const Shape& input = source.view.format.shape;
    const int pitch = work.in.pitch;
    for_each_column_run(work, [&](int c, const float* in, int x, int y, float (&out)[kRunRows]) {
      const bool is_kept = work.group * kGroup + c == kernel.kept_channel;
      if (!is_kept) kernel.run([&](int i, int j) { return in[j * pitch + i]; }, out);
      if (!is_kept && window.border != Border::shrink) return;
      fill_in_turn(out, [&](int n, float value) {
        const auto at = [&](int i, int j) { return in[(n + j) * pitch + i]; };
        if (is_kept) return at(window.x.before, window.y.before);
        return window.is_cut(x, y + n, input) && source.holds(x, y + n) ? kernel.pixel(at, x, y + n, input)
                                                                        : value;
      });
    });
  }
};

template <typename Filter>
void per_plane_on_cuda(const Operands& operands, CudaContext& context, const PerPlane<Filter>& kernel) {
  if (!try_stencil_on_cuda(operands, context, {kernel.loaded_window()}, PerPlaneTile<Filter>{kernel}))
    gather_on_cuda(operands, context, kernel);
}

}  // namespace pipeline
