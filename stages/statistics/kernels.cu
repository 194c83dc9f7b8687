#include "cuda/kernels/gather.cuh"
#include "stages/statistics/moments.h"
#include "stages/statistics/projection_kernel.h"

namespace pipeline {
namespace {

constexpr int kThreads = 128;

__device__ std::int64_t thread_index() { return std::int64_t{blockIdx.x} * kThreads + threadIdx.x; }

// A thread for each of `count`, and a row of blocks for each group of channels.
dim3 grid_for(std::int64_t count, int channels) {
  return {static_cast<unsigned>(count / kThreads + 1), static_cast<unsigned>(group_count(channels))};
}

__global__ void sum_strips(const __grid_constant__ Source source, const __grid_constant__ Sink sink,
                           const __grid_constant__ MomentsKernel kernel) {
  const int strips = sink.width() / Moments::kValues;
  const auto row = static_cast<int>(thread_index() / strips);
  if (row >= sink.view.rows.count) return;
  kernel.run(source, sink, static_cast<int>(thread_index() % strips), sink.view.rows.first + row,
             static_cast<int>(blockIdx.y));
}

__global__ void count_responses(const __grid_constant__ Source source,
                                const __grid_constant__ ChannelNoiseKernel kernel,
                                std::uint32_t* histograms) {
  if (thread_index() >= std::int64_t{kernel.across} * kernel.down) return;
  kernel.sample(source, static_cast<int>(thread_index() % kernel.across) * kernel.step,
                static_cast<int>(thread_index() / kernel.across) * kernel.step, static_cast<int>(blockIdx.y),
                [&](int entry, std::uint32_t votes) { atomicAdd(histograms + entry, votes); });
}

__global__ void join_statistics(const __grid_constant__ ChannelNoiseKernel kernel,
                                const std::uint32_t* histograms, const __grid_constant__ Sink sink) {
  kernel.finish(histograms, sink, static_cast<int>(blockIdx.x));
}

}  // namespace

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const ProjectionKernel& kernel) {
  gather_on_cuda(operands, context, kernel);
}

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const MomentsKernel& kernel) {
  const Sink& sink = operands.sink;
  const std::int64_t strips = std::int64_t{sink.width() / Moments::kValues} * sink.view.rows.count;
  launch(sum_strips, grid_for(strips, sink.channels), kThreads, 0, context, operands.sources[0], sink,
         kernel);
}

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const ChannelNoiseKernel& kernel) {
  const std::size_t bytes = sizeof(std::uint32_t) * kernel.histogram_entries();
  auto* histograms = static_cast<std::uint32_t*>(context.scratch(bytes));
  check(cudaMemsetAsync(histograms, 0, bytes, context.stream()));
  launch(count_responses, grid_for(std::int64_t{kernel.across} * kernel.down, kernel.input.channels),
         kThreads, 0, context, operands.sources[0], kernel, histograms);
  launch(join_statistics, group_count(kernel.input.channels), 1, 0, context, kernel, histograms,
         operands.sink);
}

}  // namespace pipeline
