#include <algorithm>
#include <span>

#include "cuda/kernels/gather.cuh"
#include "stages/shared/combine_kernel.h"

namespace pipeline {
namespace {

constexpr int kThreads = 256;
constexpr int kRun = 4;

// Where all images lie alike and every sample is treated the same, they are only runs of samples.
struct FlatImage {
  std::byte* data;
  PixelType type;
};

struct FlatWork {
  FlatImage images[1 + CombineKernel::kMostSteps];
  FlatImage result;
  Quantizer quantizer;
  std::size_t runs;
};

template <typename T>
struct alignas(kRun * sizeof(T)) Run {
  T samples[kRun];
};

__device__ __forceinline__ Pixel load_run(const FlatImage& image, std::size_t index) {
  Pixel values;
  with_sample_type(image.type, [&](auto type) {
    const auto run = reinterpret_cast<const Run<decltype(type)>*>(image.data)[index];
#pragma unroll
    for (int i = 0; i < kRun; ++i) values[i] = to_intensity(run.samples[i]);
  });
  return values;
}

__global__ void combine_flat(const __grid_constant__ FlatWork work,
                             const __grid_constant__ CombineKernel kernel) {
  const std::size_t index = std::size_t{blockIdx.x} * kThreads + threadIdx.x;
  if (index >= work.runs) return;
  Pixel values = load_run(work.images[0], index);
  Pixel next = load_run(work.images[1], index);
  for (int step = 0; step < kernel.step_count; ++step) {
    const Pixel other = next;
    if (step + 1 < kernel.step_count) next = load_run(work.images[step + 2], index);
    const float factor = kernel.factor_of(kernel.steps[step]);
#pragma unroll
    for (int i = 0; i < kRun; ++i)
      values[i] = combined(kernel.steps[step].kind, values[i], other[i], 1.0F, factor);
  }
  with_sample_type(work.result.type, [&](auto type) {
    Run<decltype(type)> run;
#pragma unroll
    for (int i = 0; i < kRun; ++i) run.samples[i] = from_intensity<decltype(type)>(values[i], work.quantizer);
    reinterpret_cast<Run<decltype(type)>*>(work.result.data)[index] = run;
  });
}

bool is_flat(const Operands& operands, const CombineKernel& kernel) {
  const ImageView& result = operands.sink.view;
  const auto lies_alike = [&](const Source& source) {
    return source.prologue.size == 0 && source.view.format.shape == result.format.shape &&
           source.view.rows.first == result.rows.first;
  };
  const auto is_uniform = [&](const CombineStep& step) {
    const int channels = result.format.shape.channels;
    return step.kind <= CombineStep::Kind::blend && step.channels == channels && step.colours == channels &&
           step.other_colours == channels && lies_alike(operands.sources[step.other]);
  };
  return operands.sink.epilogue.size == 0 && lies_alike(operands.sources[0]) &&
         result.format.shape.row_samples() * result.rows.count % kRun == 0 &&
         std::ranges::all_of(std::span(kernel.steps, kernel.step_count), is_uniform);
}

}  // namespace

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const CombineKernel& kernel) {
  if (!is_flat(operands, kernel)) return gather_on_cuda(operands, context, kernel);
  const auto flat = [](const ImageView& view) { return FlatImage{view.data, view.format.type}; };
  const ImageView& result = operands.sink.view;
  FlatWork work{{flat(operands.sources[0].view)},
                flat(result),
                operands.sink.quantizer,
                result.format.shape.row_samples() * result.rows.count / kRun};
  for (int step = 0; step < kernel.step_count; ++step)
    work.images[1 + step] = flat(operands.sources[kernel.steps[step].other].view);
  launch(combine_flat, dim3((work.runs + kThreads - 1) / kThreads), kThreads, 0, context, work, kernel);
}

}  // namespace pipeline
