#include "cuda/kernels/launch.cuh"
#include "stages/managed/color_kernel.h"

namespace pipeline {
namespace {

constexpr int kThreads = 128;

// A block takes a stretch of one row.
__global__ void __launch_bounds__(kThreads)
    convert_colors(const __grid_constant__ Source source, const __grid_constant__ Sink sink, Tiling tiling,
                   const __grid_constant__ ColorKernel kernel) {
  const int2 origin = tiling.origin();
  const int x = origin.x + static_cast<int>(threadIdx.x);
  if (x < sink.width())
    store_pixel(sink, x, origin.y, tiling.group(), kernel(source, x, origin.y, tiling.group()));
}

// Spares a seventh of an ACES view's instructions, which go to choosing types and counting channels.
__global__ void __launch_bounds__(kThreads)
    convert_rgb_floats(const __grid_constant__ ImageView from, const __grid_constant__ ImageView to,
                       Quantizer quantizer, Tiling tiling, const __grid_constant__ ColorKernel kernel) {
  const int2 origin = tiling.origin();
  const int x = origin.x + static_cast<int>(threadIdx.x);
  if (x >= to.format.shape.width) return;
  const float* in = from.row<float>(origin.y) + std::size_t{3} * x;
  const Quad<float> result = kernel.run(Quad<float>{{in[0], in[1], in[2], 0}});
  float* out = to.row<float>(origin.y) + std::size_t{3} * x;
#pragma unroll
  for (int c = 0; c < 3; ++c) out[c] = from_intensity<float>(result.v[c], quantizer);
}

bool is_rgb_floats(const ImageView& view, const PixelProgram& program) {
  return program.size == 0 && view.format.type == PixelType::float32 && view.format.shape.channels == 3;
}

}  // namespace

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const ColorKernel& kernel) {
  const Source& source = operands.sources[0];
  const Sink& sink = operands.sink;
  const Tiling tiling(kThreads, 1, sink);
  if (is_rgb_floats(source.view, source.prologue) && is_rgb_floats(sink.view, sink.epilogue)) {
    launch(convert_rgb_floats, tiling.grid(), kThreads, 0, context, source.view, sink.view, sink.quantizer,
           tiling, kernel);
  } else {
    launch(convert_colors, tiling.grid(), kThreads, 0, context, source, sink, tiling, kernel);
  }
}

}  // namespace pipeline
