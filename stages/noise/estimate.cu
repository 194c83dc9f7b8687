#include "cuda/kernels/launch.cuh"
#include "stages/noise/estimate.h"

namespace pipeline {
namespace {

constexpr int kThreads = 256;

__global__ void count_responses(const __grid_constant__ Source source, NoiseKernel kernel, const float* guess,
                                std::uint32_t* histogram) {
  const auto index = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  if (index < kernel.across * kernel.down)
    kernel.sample(source, index, guess == nullptr ? NoiseKernel::kFirstGuess : *guess,
                  [&](std::uint32_t bin, std::uint32_t votes) { atomicAdd(histogram + bin, votes); });
}

__global__ void find_deviation(NoiseKernel kernel, const std::uint32_t* histogram,
                               const __grid_constant__ Sink sink) {
  __shared__ std::uint32_t nearby[NoiseKernel::kBins];
  for (unsigned bin = threadIdx.x; bin < NoiseKernel::kBins; bin += kThreads) nearby[bin] = histogram[bin];
  __syncthreads();
  if (threadIdx.x == 0) store_finished(sink, 0, 0, 0, {{kernel.deviation(nearby)}});
}

}  // namespace

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const NoiseKernel& kernel) {
  constexpr std::size_t kBytes = sizeof(std::uint32_t) * NoiseKernel::kBins;
  auto* histogram = static_cast<std::uint32_t*>(context.scratch(kBytes));
  for (int round = 0; round < kernel.rounds(); ++round) {
    check(cudaMemsetAsync(histogram, 0, kBytes, context.stream()));
    launch(count_responses, kernel.across * kernel.down / kThreads + 1, kThreads, 0, context,
           operands.sources[0], kernel, round == 0 ? nullptr : operands.sink.view.row<const float>(0),
           histogram);
    launch(find_deviation, 1, kThreads, 0, context, kernel, histogram, operands.sink);
  }
}

}  // namespace pipeline
