#pragma once

// The instructions that differ between generations of card. Four warps multiply 8x8 pixels by 16 channels of
// weights, both in shared memory; each warp has two of the rows.

#include <cuda_fp16.h>

#include <cstdint>

namespace pipeline {

// 16 bytes to shared memory, or zeros. From Ampere on it runs in the background.
__device__ __forceinline__ void start_copy(std::uint32_t to, const uint4* from, bool exists = true) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(exists ? 16 : 0)
               : "memory");
#else
  *static_cast<uint4*>(__cvta_shared_to_generic(to)) = exists ? __ldg(from) : uint4{};
#endif
}

__device__ __forceinline__ void end_copy_group() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Until the whole block may read all but the last kPending groups.
template <int kPending>
__device__ __forceinline__ void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
#endif
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
  __syncthreads();
}

// Where the pixels of one slice are, in bytes.
struct PixelMatrix {
  std::uint32_t address;
  std::uint32_t row_pitch;
  std::uint32_t plane_pitch;
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

__device__ __forceinline__ std::uint64_t matrix_descriptor(std::uint32_t address, std::uint32_t row_pitch,
                                                           std::uint32_t plane_pitch) {
  return std::uint64_t{row_pitch >> 4} << 32 | (plane_pitch >> 4 << 16) + (address >> 4);
}

#define PIPELINE_4_SUMS(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define PIPELINE_16_SUMS(i) \
  PIPELINE_4_SUMS(i), PIPELINE_4_SUMS((i) + 4), PIPELINE_4_SUMS((i) + 8), PIPELINE_4_SUMS((i) + 12)
#define PIPELINE_FIRST_16 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15"
#define PIPELINE_FIRST_32 PIPELINE_FIRST_16 ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"

__device__ __forceinline__ void multiply(float (&sums)[16], std::uint64_t pixels, std::uint64_t weights) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16 {" PIPELINE_FIRST_16 "},%16,%17,1,1,1,0,0;"
               : PIPELINE_16_SUMS(0)
               : "l"(pixels), "l"(weights));
}

__device__ __forceinline__ void multiply(float (&sums)[32], std::uint64_t pixels, std::uint64_t weights) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {" PIPELINE_FIRST_32 "},%32,%33,1,1,1,0,0;"
               : PIPELINE_16_SUMS(0), PIPELINE_16_SUMS(16)
               : "l"(pixels), "l"(weights));
}

// Keeps the compiler from touching the sums while the tensor cores have them.
template <int kSquares, int kSums>
__device__ __forceinline__ void pin(float (&sums)[kSquares][kSums]) {
#pragma unroll
  for (int i = 0; i < kSquares * kSums; ++i) asm volatile("" : "+f"(sums[i / kSums][i % kSums])::"memory");
}

template <int kSquares, int kSums>
__device__ __forceinline__ void begin_products(float (&sums)[kSquares][kSums]) {
  pin(sums);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

// For kSquares squares of 8x8 pixels side by side.
template <int kSquares, int kSums>
__device__ __forceinline__ void add_products(float (&sums)[kSquares][kSums], PixelMatrix pixels,
                                             std::uint32_t weights) {
#pragma unroll
  for (int square = 0; square < kSquares; ++square) {
    multiply(sums[square],
             matrix_descriptor(pixels.address + square * 128, pixels.row_pitch, pixels.plane_pitch),
             matrix_descriptor(weights, 256, 128));
  }
}

template <int kSquares, int kSums>
__device__ __forceinline__ void finish_products(float (&sums)[kSquares][kSums]) {
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
  pin(sums);
}

#else

__device__ __forceinline__ uint4 load_matrices(std::uint32_t address) {
  uint4 loaded;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(loaded.x), "=r"(loaded.y), "=r"(loaded.z), "=r"(loaded.w)
               : "r"(address)
               : "memory");
  return loaded;
}

__device__ __forceinline__ void multiply(float* sums, uint4 pixels, std::uint32_t low, std::uint32_t high) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"
#else
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3},{%4,%5},{%8},{%0,%1,%2,%3};"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3},{%6,%7},{%9},{%0,%1,%2,%3};"
#endif
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(pixels.x), "r"(pixels.y), "r"(pixels.z), "r"(pixels.w), "r"(low), "r"(high));
}

template <int kSquares, int kSums>
__device__ __forceinline__ void begin_products(float (& /*sums*/)[kSquares][kSums]) {}

template <int kSquares, int kSums>
__device__ __forceinline__ void add_products(float (&sums)[kSquares][kSums], PixelMatrix pixels,
                                             std::uint32_t weights) {
  const unsigned lane = threadIdx.x % 32;
  const unsigned row = threadIdx.x / 32 % 4 * 2 + lane / 8 % 2;
  const std::uint32_t own =
      pixels.address + lane / 16 * pixels.plane_pitch + row * pixels.row_pitch + lane % 8 * 16;
  uint4 squares[kSquares];
#pragma unroll
  for (int square = 0; square < kSquares; ++square) squares[square] = load_matrices(own + square * 128);
#pragma unroll
  for (int sum = 0; sum < kSums; sum += 8) {
    const uint4 columns = load_matrices(weights + sum * 64 + lane * 16);
#pragma unroll
    for (int square = 0; square < kSquares; ++square) {
      multiply(&sums[square][sum], squares[square], columns.x, columns.y);
      multiply(&sums[square][sum + 4], squares[square], columns.z, columns.w);
    }
  }
}

template <int kSquares, int kSums>
__device__ __forceinline__ void finish_products(float (& /*sums*/)[kSquares][kSums]) {}

#endif

// From Hopper on, a kernel can start while the one before it ends, and wait here for that one's results.
__device__ __forceinline__ void wait_for_earlier_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

}  // namespace pipeline
