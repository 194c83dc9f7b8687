#include "cuda/kernels/launch.cuh"
#include "stages/denoise/curve.h"

namespace pipeline {
namespace {

constexpr int kThreads = 256;
constexpr int kPerThread = CurveKernel::kSamples / kThreads;

// Integers in the order of the floats.
__device__ std::uint32_t key_of(float value) {
  const auto bits = same_bits<std::uint32_t>(value);
  return bits >> 31 != 0 ? ~bits : bits | 0x80000000U;
}
__device__ float value_of(std::uint32_t key) {
  return same_bits<float>(key >> 31 != 0 ? key & 0x7fffffffU : ~key);
}

__global__ void take_samples(const __grid_constant__ Source source, CurveKernel kernel, float* samples) {
  const unsigned index = blockIdx.x * kThreads + threadIdx.x;
  samples[index] = kernel.sample(source, index);
}

// The sum over the block. Each call needs a `total` of its own that starts at 0.
__device__ int block_sum(int count, int& total) {
  for (int distance = 16; distance > 0; distance /= 2) count += __shfl_down_sync(~0U, count, distance);
  if (threadIdx.x % 32 == 0) atomicAdd(&total, count);
  __syncthreads();
  return total;
}

// Each block finds one percentile, a bit at a time: black, dark, middle and high.
__global__ void find_levels(const float* samples, float* levels) {
  __shared__ int totals[33];
  if (threadIdx.x < 33) totals[threadIdx.x] = 0;
  __syncthreads();
  const bool is_middle = blockIdx.x == 2;
  std::uint32_t keys[kPerThread];
  int counted = 0;
#pragma unroll
  for (int i = 0; i < kPerThread; ++i) {
    const float sample = samples[i * kThreads + threadIdx.x];
    const bool counts = !is_middle || sample != 0;
    keys[i] = counts ? key_of(sample) : ~0U;
    counted += counts ? 1 : 0;
  }
  counted = block_sum(counted, totals[32]);
  const int ranks[] = {CurveKernel::kBlack, CurveKernel::kDark, counted / 2, CurveKernel::kHigh};
  const int rank = ranks[blockIdx.x];
  std::uint32_t found = 0;
  for (int bit = 31; bit >= 0; --bit) {
    const std::uint32_t tried = found | 1U << bit;
    int below = 0;
#pragma unroll
    for (const std::uint32_t key : keys) below += key < tried ? 1 : 0;
    if (block_sum(below, totals[bit]) <= rank) found = tried;
  }
  if (threadIdx.x == 0) levels[blockIdx.x] = counted == 0 ? 0 : value_of(found);
}

__global__ void choose_curve(CurveKernel kernel, const float* levels, const __grid_constant__ Sink sink) {
  store_finished(sink, 0, 0, 0, kernel.curve(levels[0], levels[1], levels[2], levels[3]));
}

}  // namespace

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const CurveKernel& kernel) {
  auto* samples = static_cast<float*>(context.scratch(sizeof(float) * (CurveKernel::kSamples + 4)));
  float* levels = samples + CurveKernel::kSamples;
  launch(take_samples, kPerThread, kThreads, 0, context, operands.sources[0], kernel, samples);
  launch(find_levels, 4, kThreads, 0, context, samples, levels);
  launch(choose_curve, 1, 1, 0, context, kernel, levels, operands.sink);
}

}  // namespace pipeline
