#include "cuda/kernels/launch.cuh"
#include "stages/noise/estimate.h"

namespace pipeline {
namespace {

constexpr int kThreads = 256;

__global__ void count_responses(const __grid_constant__ Source source, NoiseKernel kernel,
                                std::uint32_t* histogram) {
  const auto index = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  if (index < kernel.across * kernel.down)
    kernel.sample(source, index,
                  [&](std::uint32_t bin, std::uint32_t votes) { atomicAdd(histogram + bin, votes); });
}

__global__ void find_deviation(const std::uint32_t* histogram, const __grid_constant__ Sink sink) {
  __shared__ std::uint32_t nearby[NoiseKernel::kBins];
  for (unsigned bin = threadIdx.x; bin < NoiseKernel::kBins; bin += kThreads) nearby[bin] = histogram[bin];
  __syncthreads();
  if (threadIdx.x == 0) store_finished(sink, 0, 0, 0, {{NoiseKernel::deviation(nearby)}});
}

}  // namespace

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const NoiseKernel& kernel) {
  constexpr std::size_t kBytes = sizeof(std::uint32_t) * NoiseKernel::kBins;
  auto* histogram = static_cast<std::uint32_t*>(context.scratch(kBytes));
  check(cudaMemsetAsync(histogram, 0, kBytes, context.stream()));
  launch(count_responses, kernel.across * kernel.down / kThreads + 1, kThreads, 0, context,
         operands.sources[0], kernel, histogram);
  launch(find_deviation, 1, kThreads, 0, context, histogram, operands.sink);
}

}  // namespace pipeline
