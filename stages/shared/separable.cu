#include <algorithm>

#include "cuda/kernels/stencil.cuh"
#include "stages/shared/separable_kernel.h"

namespace pipeline {
namespace {

constexpr int kTileWidth = 64;
constexpr int kRun = 8;  // Outputs that a thread takes from one set of loads.

// Columns each side of the tile, in whole quads.
constexpr int margin_for(int reach) { return round_up(reach, 4); }
// An odd number of quads: neighbouring rows then fall in different banks.
constexpr int pitch_of(int reach) { return kTileWidth + 2 * margin_for(reach) + 4; }

// The taps are centred and padded to a reach known at compile time, so that each weight is an operand in
// constant memory and each value is loaded once into a register.
struct SeparableTile {
  static constexpr int kThreads = 256;
  static constexpr int kBlocks = 4;

  SeparableKernel kernel;
  int reach = 0;
  float row[SeparableKernel::kMaxTaps] = {};
  float column[SeparableKernel::kMaxTaps] = {};

  // A thread walks down one column, overwriting only what it has already read.
  template <int kReach>
  __device__ __forceinline__ void filter_columns(const StencilTile& work, int result_offset) const {
    constexpr int kPitch = pitch_of(kReach);
    constexpr int kColumns = kTileWidth + 2 * kReach;
#pragma unroll 1
    for (int item = threadIdx.x; item < kColumns * work.planes; item += kThreads) {
      const int c = item / kColumns;
      const float* in = work.tile.data + c * work.tile.plane + margin_for(kReach) - kReach + item % kColumns;
      float* out = const_cast<float*>(in) + result_offset;
      float values[32 + 2 * kReach];
#pragma unroll
      for (int j = 0; j < 2 * kReach; ++j) values[j] = in[j * kPitch];
#pragma unroll
      for (int y = 0; y < 32; y += kRun) {
        if (y >= work.height) break;
#pragma unroll
        for (int j = y + 2 * kReach; j < y + 2 * kReach + kRun; ++j) values[j] = in[j * kPitch];
#pragma unroll
        for (int n = y; n < y + kRun; ++n) {
          float sum = column[0] * values[n];
#pragma unroll
          for (int j = 1; j <= 2 * kReach; ++j) sum = fmaf(column[j], values[n + j], sum);
          out[n * kPitch] = sum;
        }
      }
    }
  }

  template <int kReach>
  __device__ __forceinline__ void filter_run(const float* in, float (&out)[kRun]) const {
    constexpr int kMargin = margin_for(kReach);
    float values[kRun + 2 * kMargin];
#pragma unroll
    for (int i = 0; i < kRun + 2 * kMargin; i += 4) {
      const float4 quad = *reinterpret_cast<const float4*>(in + i);
      values[i] = quad.x;
      values[i + 1] = quad.y;
      values[i + 2] = quad.z;
      values[i + 3] = quad.w;
    }
#pragma unroll
    for (int n = 0; n < kRun; ++n) {
      out[n] = row[0] * values[n + kMargin - kReach];
#pragma unroll
      for (int i = 1; i <= 2 * kReach; ++i) out[n] = fmaf(row[i], values[n + kMargin - kReach + i], out[n]);
    }
  }

  // The uncommon part: borders that shrink, unsharp masks and a kept channel.
  __device__ __forceinline__ void finish_run(const Source& source, const StencilTile& work, int c, int x,
                                             int y, float (&out)[kRun]) const {
    if (kernel.window.border == Border::shrink) {
      const float gain = kernel.gain_y(work.origin.y + y, source.height());
      const int left = kernel.window.left(work.origin.x + x);
      const bool is_cut = left < 0 || left + kRun + kernel.window.x.size > source.width();
#pragma unroll
      for (int n = 0; n < kRun; ++n)
        out[n] *= is_cut ? gain * kernel.gain_x(work.origin.x + x + n, source.width()) : gain;
    }
    if (!needs_original()) return;
    const float* centre = work.tile.at(c, y + reach, x + margin_for(reach));
#pragma unroll
    for (int n = 0; n < kRun; ++n) {
      if (kernel.sharpens) out[n] = kernel.sharpening(centre[n], out[n]);
      if (work.group * kGroup + c == kernel.kept_channel) out[n] = centre[n];
    }
  }

  template <int kReach>
  __device__ __forceinline__ void run(const Source& source, const StencilTile& work) const {
    const int result_offset = needs_original() ? work.planes * work.tile.plane : 0;
    filter_columns<kReach>(work, result_offset);
    __syncthreads();
    // A warp has four whole rows. Each eight lanes take half of two rows, which touches every bank once.
    const int lane = static_cast<int>(threadIdx.x) % 32;
    const int x = (lane % 4 + lane / 16 * 4) * kRun;
    const int y = static_cast<int>(threadIdx.x) / 32 * 4 + lane / 4 % 4;
#pragma unroll 1
    for (int c = 0; c < work.planes; ++c) {
      float* line = work.tile.data + c * work.tile.plane + y * pitch_of(kReach) + x;
      float out[kRun];
      if (y < work.height) {
        filter_run<kReach>(line + result_offset, out);
        if (needs_original() || kernel.window.border == Border::shrink)
          finish_run(source, work, c, x, y, out);
      }
      if (needs_original()) {
        __syncthreads();
      } else {
        __syncwarp();
      }
      if (y >= work.height) continue;
      *reinterpret_cast<float4*>(line) = {out[0], out[1], out[2], out[3]};
      *reinterpret_cast<float4*>(line + 4) = {out[4], out[5], out[6], out[7]};
    }
  }

  __host__ __device__ bool needs_original() const { return kernel.sharpens || kernel.kept_channel >= 0; }

  __device__ void operator()(const Source& source, const StencilTile& work) const {
    switch (reach) {
      case 1:
        return run<1>(source, work);
      case 2:
        return run<2>(source, work);
      case 4:
        return run<4>(source, work);
      case 8:
        return run<8>(source, work);
      case 12:
        return run<12>(source, work);
      default:
        return run<SeparableKernel::kMaxReach>(source, work);
    }
  }
};

}  // namespace

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const SeparableKernel& kernel) {
  const Window& window = kernel.window;
  const int needed = std::max({1, window.x.before, window.x.after(), window.y.before, window.y.after()});
  SeparableTile tile{kernel, needed <= 2 ? needed : round_up(needed, 4)};
  std::copy_n(kernel.row, window.x.size, tile.row + tile.reach - window.x.before);
  std::copy_n(kernel.column, window.y.size, tile.column + tile.reach - window.y.before);

  const int margin = margin_for(tile.reach);
  StencilLayout layout{window.padded(margin, tile.reach)};
  layout.pitch = pitch_of(tile.reach);
  layout.copies = tile.needs_original() ? 2 : 1;
  layout.may_lead = false;
  if (!try_stencil_on_cuda(operands, context, layout, tile)) gather_on_cuda(operands, context, kernel);
}

}  // namespace pipeline
