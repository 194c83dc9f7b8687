#include <algorithm>
#include <utility>

#include "cuda/kernels/stencil.cuh"
#include "stages/shared/byte_separable.cuh"
#include "stages/shared/separable_kernel.h"
#include "stages/shared/small_convolution.cuh"

namespace pipeline {
namespace {

constexpr int kTileWidth = 64;
constexpr int kTileHeight = 32;
constexpr int kRun = 8;  // Outputs that a thread takes from one set of loads.

template <int kValue>
using Int = std::integral_constant<int, kValue>;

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

  __host__ __device__ bool needs_original() const { return kernel.sharpens || kernel.kept_channel >= 0; }

  // Away from the top and bottom, plain samples go from the image straight to the registers that filter them.
  __device__ bool reads_image(const Direct<Source>& source, const StencilTile& work) const {
    return source.prologue.size == 0 && !needs_original() && work.height == kTileHeight &&
           source.direct.has_row(work.input_origin.y) &&
           source.direct.has_row(work.input_origin.y + kTileHeight + 2 * reach - 1);
  }

  // A thread walks down one column, overwriting only what it has already read. fetch(values, first, end)
  // takes its bounds as types.
  template <int kReach, typename Fetch>
  __device__ __forceinline__ void filter_column(const Fetch& fetch, float* out, int height) const {
    constexpr int kRows = kTileHeight + 2 * kReach;
    constexpr int kAtOnce = kReach <= 8 ? kRows : 2 * kReach + kRun;  // As many loads as the registers hold.
    float values[kRows];
    fetch(values, Int<0>(), Int<kAtOnce>());
    [&]<int... kRunIndex>(std::integer_sequence<int, kRunIndex...>) {
      const auto filter = [&](auto y) {
        if constexpr (y() + 2 * kReach >= kAtOnce)
          fetch(values, Int<y() + 2 * kReach>(), Int<y() + 2 * kReach + kRun>());
#pragma unroll
        for (int n = y(); n < y() + kRun; ++n) {
          float sum = column[0] * values[n];
#pragma unroll
          for (int j = 1; j <= 2 * kReach; ++j) sum = fmaf(column[j], values[n + j], sum);
          out[n * pitch_of(kReach)] = sum;
        }
        return y() + kRun < height;
      };
      (filter(Int<kRunIndex * kRun>()) && ...);
    }(std::make_integer_sequence<int, kTileHeight / kRun>());
  }

  template <int kReach>
  __device__ __forceinline__ void filter_columns(const Direct<Source>& source, const StencilTile& work,
                                                 int result_offset) const {
    constexpr int kColumns = kTileWidth + 2 * kReach;
#pragma unroll 1
    for (unsigned item = threadIdx.x; item < kColumns * work.planes; item += kThreads) {
      // Neighbouring threads take samples that are neighbours where they are read from.
      const unsigned by_pixel = work.planes == 3 ? item / 3 : item >> (work.planes / 2);
      const int c = static_cast<int>(work.is_loaded ? item / kColumns : item - by_pixel * work.planes);
      const int x =
          static_cast<int>(work.is_loaded ? item % kColumns : by_pixel) + margin_for(kReach) - kReach;
      float* in = work.tile.data + c * work.tile.plane + x;
      const int image_x =
          work.is_loaded ? 0 : resolve(kernel.window.border, work.input_origin.x + x, source.width());
      if (image_x < 0) {
#pragma unroll 1
        for (int y = 0; y < kTileHeight; ++y) in[y * pitch_of(kReach)] = 0;
        continue;
      }
      const auto fetch = [&](auto& values, auto first, auto end) {
        if (work.is_loaded) {
#pragma unroll
          for (int j = first(); j < end(); ++j) {
            if (j < kRun + 2 * kReach || (j - 2 * kReach) / kRun * kRun < work.height)
              values[j] = in[j * pitch_of(kReach)];
          }
          return;
        }
        with_common_type(source.view.format.type, [&](auto type) {
          using T = decltype(type);
          const std::byte* top = source.direct.at(image_x, work.input_origin.y) + c * sizeof(T);
#pragma unroll
          for (int j = first(); j < end(); ++j) {
            values[j] = to_intensity(__ldg(reinterpret_cast<const T*>(
                top + std::uint64_t{static_cast<unsigned>(j)} * source.direct.row_bytes)));
          }
        });
      };
      filter_column<kReach>(fetch, in + result_offset, work.height);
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

  template <int kReach>
  __device__ __forceinline__ void run(const Direct<Source>& source, const StencilTile& work,
                                      int result_offset) const {
    filter_columns<kReach>(source, work, result_offset);
    __syncthreads();
    // A warp has four whole rows. Each eight lanes take half of two rows, which touches every bank once.
    const unsigned lane = threadIdx.x % 32;
    const unsigned y = threadIdx.x / 32 * 4 + lane / 4 % 4;
    if (y >= static_cast<unsigned>(work.height)) return;
    float* line = work.tile.data + result_offset + y * pitch_of(kReach) + (lane % 4 + lane / 16 * 4) * kRun;
#pragma unroll 1
    for (int c = 0; c < work.planes; ++c, line += work.tile.plane) {
      float out[kRun];
      filter_run<kReach>(line, out);
      __syncwarp();
      *reinterpret_cast<float4*>(line) = {out[0], out[1], out[2], out[3]};
      *reinterpret_cast<float4*>(line + 4) = {out[4], out[5], out[6], out[7]};
    }
  }

  // The uncommon part: borders that shrink, unsharp masks and a kept channel.
  __device__ __forceinline__ void finish(const Source& source, const StencilTile& work,
                                         const Tile& original) const {
    const int x = static_cast<int>(threadIdx.x % kTileWidth);
    const bool shrinks = kernel.window.border == Border::shrink;
    const float gain_x = shrinks ? kernel.gain_x(work.origin.x + x, source.width()) : 1;
#pragma unroll 1
    for (int y = static_cast<int>(threadIdx.x / kTileWidth); y < work.height; y += kThreads / kTileWidth) {
      const float gain = shrinks ? gain_x * kernel.gain_y(work.origin.y + y, source.height()) : 1;
#pragma unroll 1
      for (int c = 0; c < work.planes; ++c) {
        float value = *work.tile.at(c, y, x) * gain;
        if (needs_original()) {
          const float centre = *original.at(c, y + reach, x + margin_for(reach));
          if (kernel.sharpens) value = kernel.sharpening(centre, value);
          if (work.group * kGroup + c == kernel.kept_channel) value = centre;
        }
        *work.tile.at(c, y, x) = value;
      }
    }
  }

  __device__ __forceinline__ void operator()(const Direct<Source>& source, StencilTile& work) const {
    const int result_offset = needs_original() ? work.planes * work.tile.plane : 0;
    switch (reach) {
      case 1:
        run<1>(source, work, result_offset);
        break;
      case 2:
        run<2>(source, work, result_offset);
        break;
      case 4:
        run<4>(source, work, result_offset);
        break;
      case 8:
        run<8>(source, work, result_offset);
        break;
      case 12:
        run<12>(source, work, result_offset);
        break;
      default:
        run<SeparableKernel::kMaxReach>(source, work, result_offset);
    }
    if (!needs_original() && kernel.window.border != Border::shrink) return;
    __syncthreads();
    const Tile original = work.tile;
    work.tile.data += result_offset;
    finish(source, work, original);
  }
};

}  // namespace

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const SeparableKernel& kernel) {
  const Window& window = kernel.window;
  const int needed = std::max(1, window.reach());
  SeparableTile tile{kernel, needed <= 2 ? needed : round_up(needed, 4)};
  const auto weight = [&](int i, int j) { return kernel.row[i] * kernel.column[j]; };
  if (!tile.needs_original() && try_small_convolution(operands, context, window, weight)) return;
  if (try_byte_separable(operands, context, kernel)) return;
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
