#pragma once

// PIPELINE_HD marks arithmetic that the CPU and CUDA paths share, and PIPELINE_INLINE its lambdas. On the CPU
// it is always inlined: the linker could otherwise hand a copy built for AVX2 to a processor without it.
#ifdef __CUDACC__
#define PIPELINE_HD __host__ __device__ __forceinline__
#define PIPELINE_INLINE
#else
#define PIPELINE_HD inline __attribute__((always_inline))
#define PIPELINE_INLINE __attribute__((always_inline))
#endif

#if defined(__CUDA_ARCH__)
#define PIPELINE_UNROLL _Pragma("unroll")
#define PIPELINE_NO_UNROLL _Pragma("unroll 1")
#elif defined(__CUDACC__)
#define PIPELINE_UNROLL
#define PIPELINE_NO_UNROLL
#else
#define PIPELINE_UNROLL _Pragma("GCC unroll 32")
#define PIPELINE_NO_UNROLL _Pragma("GCC unroll 1")
#endif

namespace pipeline {

// Guard calls into .cu files with `if constexpr (kCudaBuilt)`, so that they need not exist otherwise.
#ifdef PIPELINE_WITH_CUDA
inline constexpr bool kCudaBuilt = true;
#else
inline constexpr bool kCudaBuilt = false;
#endif

}  // namespace pipeline
