#include "cuda/kernels/gather.cuh"
#include "stages/motion/compensation.h"
#include "stages/motion/search.h"

namespace pipeline {
namespace {

using motion::kBlock;
using motion::kWindow;

constexpr int kThreads = 128;
constexpr int kWarps = kThreads / 32;

template <typename Step>
__global__ void run_step(int width, int height, const __grid_constant__ Step step) {
  const auto across = static_cast<unsigned>(ceil_div(width, kThreads));
  const auto x = static_cast<int>(blockIdx.x % across * kThreads + threadIdx.x);
  const auto y = static_cast<int>(blockIdx.x / across);
  if (x < width && y < height) step(x, y, static_cast<int>(blockIdx.y));
}

__device__ int sum_over_warp(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(~0U, value);
#else
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(~0U, value, step);
  return value;
#endif
}

// A warp has one block, and reads two rows of its window at a time.
__global__ void match_blocks(const __grid_constant__ motion::Matching matching) {
  constexpr int kMargin = (kWindow - kBlock) / 2;
  const motion::Level& level = matching.level;
  const auto block = static_cast<int>(blockIdx.x * kWarps + threadIdx.x / 32);
  const int column = block % level.columns();
  const int row = block / level.columns();
  if (row >= level.rows()) return;
  const auto other = static_cast<int>(blockIdx.y);
  const int x = column * kBlock - kMargin + static_cast<int>(threadIdx.x % kWindow);
  const int y = row * kBlock - kMargin + static_cast<int>(threadIdx.x % 32 / kWindow);
  int own[kWindow / 2];
#pragma unroll
  for (int i = 0; i < kWindow / 2; ++i) own[i] = level.at(x, y + 2 * i, 0);

  const std::int16_t* samples = level.row(0, other + 1);
  matching(column, row, other, [&](motion::Vector vector) {
    const std::int16_t* moved = samples + clamped(x + vector.x, 0, level.width - 1);
    int sum = 0;
    int squares = 0;
#pragma unroll
    for (int i = 0; i < kWindow / 2; ++i) {
      const std::ptrdiff_t line = clamped(y + 2 * i + vector.y, 0, level.height - 1);
      const int difference = moved[line * level.width] - own[i];
      sum += difference;
      squares += difference * difference;
    }
    return motion::cost_from(sum_over_warp(sum), sum_over_warp(squares));
  });
}

struct OnCuda {
  CudaContext& context;

  template <typename Step>
  void for_each(int width, int height, int count, const Step& step) const {
    launch(run_step<Step>, dim3(ceil_div(width, kThreads) * height, count), kThreads, 0, context, width,
           height, step);
  }

  void match(const motion::Matching& matching, int count) const {
    const int blocks = matching.level.columns() * matching.level.rows();
    launch(match_blocks, dim3(ceil_div(blocks, kWarps), count), kThreads, 0, context, matching);
  }
};

}  // namespace

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const motion::Search& kernel) {
  kernel.run(OnCuda{context}, context.scratch(kernel.bytes()), context.upload(operands.sources),
             operands.sink.view);
}

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const motion::Compensation& kernel) {
  gather_on_cuda(operands, context, kernel);
}

}  // namespace pipeline
