#pragma once

// Marks arithmetic that the CPU and CUDA paths share.
#ifdef __CUDACC__
#define PIPELINE_HD __host__ __device__ __forceinline__
#else
#define PIPELINE_HD inline __attribute__((always_inline))
#endif

namespace pipeline {

// Guard calls into .cu files with `if constexpr (kCudaBuilt)`, so that they need not exist otherwise.
#ifdef PIPELINE_WITH_CUDA
inline constexpr bool kCudaBuilt = true;
#else
inline constexpr bool kCudaBuilt = false;
#endif

}  // namespace pipeline
