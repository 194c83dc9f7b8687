// A lane keeps the patches of its kRows pixels in registers. For each offset it squares one difference a row,
// adds them down the column, and then across the lanes.

#include "cuda/kernels/stencil.cuh"
#include "stages/nlm/byte_nlm.cuh"
#include "stages/nlm/lane_columns.cuh"
#include "stages/nlm/nlm_kernel.h"

namespace pipeline {
namespace {

constexpr int kRows = 8;
constexpr int kOffsets = 3;  // Vertical offsets that share one load of the other column.

// sums[n] = values[n] + ... + values[n + kPatch - 1], in three additions each and with no subtraction.
template <int kPatch>
__device__ __forceinline__ void sum_down(const float (&values)[kRows + kPatch - 1], float (&sums)[kRows]) {
  float start = 0;
#pragma unroll
  for (int block = 0; block < kRows; block += kPatch) {
    float ends[kPatch];
    ends[kPatch - 1] = values[block + kPatch - 1];
#pragma unroll
    for (int j = kPatch - 2; j >= 0; --j) ends[j] = ends[j + 1] + values[block + j];
    sums[block] = block == 0 ? ends[0] : start + ends[kPatch - 1];
#pragma unroll
    for (int j = 1; j < kPatch; ++j) {
      if (block + j >= kRows) break;
      start = j == 1 ? values[block + kPatch] : start + values[block + kPatch + j - 1];
      sums[block + j] = ends[j] + start;
    }
  }
}

// Takes the first `count` floats of some planes through the noise's curve. The caller synchronises first.
template <int kThreads, bool kRestores>
__device__ __forceinline__ void follow_curve(const NoiseProfile* noise, int planes, Tile tile, int count) {
  if (planes == 0) return;
  const NoiseCurve curve = noise->curve;
#pragma unroll 1
  for (int c = 0; c < planes; ++c) {
    float* samples = tile.at(c, 0, 0);
    for (int i = static_cast<int>(threadIdx.x); i < count; i += kThreads)
      samples[i] = kRestores ? curve.restored(samples[i]) : curve.stabilised(samples[i]);
  }
  __syncthreads();
}

// Out of line, or each patch size would have a copy.
template <int kThreads>
__device__ __noinline__ void load_frame(const Direct<Source>& frame, Outside outside, int group, int2 origin,
                                        QuadGrid grid, Tile tile, const NoiseProfile* noise, int stabilised) {
  __syncthreads();
  load_tile<kThreads>(frame, outside, group, origin, grid, tile);
  __syncthreads();
  follow_curve<kThreads, false>(noise, stabilised, tile, tile.plane);
}

// Keeping the patches across a call costs a quarter of the speed, so a single frame has a kernel without one.
template <bool kHasOthers>
struct NlmTile {
  static constexpr int kThreads = 128;
  static constexpr int kBlocks = 3;

  NlmKernel kernel;
  const Direct<Source>* others;

  // kPlanes is 4 for two planes as well.
  template <int kPatch, int kPlanes>
  __device__ __forceinline__ void run(const Source& source, const StencilTile& work) const {
    constexpr int kPatchRows = kRows + kPatch - 1;
    // Saturating to 0..1 bounds the exponent at both ends for free, and turns NaN into no weight.
    constexpr float kExponents = 150;
    const NlmWeights weights = kernel.weights(work.planes, work.group);
    const float scale = -weights.scale / kExponents;
    const float bias = 1 + weights.bias / kExponents;

    const int lane = static_cast<int>(threadIdx.x) % 32;
    const int column = static_cast<int>(threadIdx.x) / 32 % 2 * useful_lanes(kPatch) + lane;
    const int y = static_cast<int>(threadIdx.x) / 64 * kRows;
    const int reach = kernel.search / 2;
    const bool shrinks = kernel.window.border == Border::shrink;
    const auto read = [&](int c, int row, int x) {
      return kPlanes < 4 || c < work.planes ? *work.in.at(c, y + row, x) : 0.0F;
    };

    float sums[kPlanes][kRows] = {};
    float totals[kRows] = {};
    float own[kPlanes][kPatchRows];
    if (y < work.height) {
#pragma unroll
      for (int i = 0; i < kPlanes * kPatchRows; ++i)
        own[i / kPatchRows][i % kPatchRows] = read(i / kPatchRows, reach + i % kPatchRows, column + reach);
    }
#pragma unroll 1
    for (int frame = 0; frame <= (kHasOthers ? kernel.other_count : 0); ++frame) {
      if (frame > 0)
        load_frame<kThreads>(others[frame - 1], {kernel.patch_border(), {}}, work.group, work.input_origin,
                             work.loaded, work.tile, kernel.measured_noise,
                             kernel.stabilised_planes(work.group));
      if (y >= work.height) continue;
#pragma unroll 1
      for (int dy = 0; dy < kernel.search; dy += kOffsets) {
        float floors[kRows + kOffsets - 1];
#pragma unroll
        for (int j = 0; j < kRows + kOffsets - 1; ++j) {
          floors[j] =
              shrinks && !source.holds(0, work.origin.y + y + j + dy - reach) ? -INFINITY : -kExponents;
        }
#pragma unroll 1
        for (int dx = 0; dx < kernel.search; ++dx) {
          const bool is_outside =
              shrinks && !source.holds(work.origin.x + column - kPatch / 2 + dx - reach, 0);
          float other[kPlanes][kPatchRows + kOffsets - 1];
#pragma unroll
          for (int j = 0; j < kPatchRows + kOffsets - 1; ++j) {
#pragma unroll
            for (int c = 0; c < kPlanes; ++c) other[c][j] = read(c, dy + j, column + dx);
          }
#pragma unroll
          for (int step = 0; step < kOffsets; ++step) {
            const float step_bias = is_outside || dy + step >= kernel.search ? 0 : bias;
            float differences[kPatchRows];
#pragma unroll
            for (int j = 0; j < kPatchRows; ++j) {
#pragma unroll
              for (int c = 0; c < kPlanes; ++c) {
                const float difference = own[c][j] - other[c][j + step];
                differences[j] =
                    c == 0 ? difference * difference : fmaf(difference, difference, differences[j]);
              }
            }
            float distances[kRows];
            sum_down<kPatch>(differences, distances);
#pragma unroll
            for (int n = 0; n < kRows; ++n) {
              const float nearness = __saturatef(fmaf(sum_across<kPatch>(distances[n]), scale, step_bias));
              const float weight = power_of_two(fmaf(nearness, kExponents, floors[n + step]));
              totals[n] += weight;
#pragma unroll
              for (int c = 0; c < kPlanes; ++c)
                sums[c][n] = fmaf(weight, other[c][n + step + kPatch / 2], sums[c][n]);
            }
          }
        }
      }
    }
    __syncthreads();
    if (y >= work.height || lane < kPatch / 2 || lane >= 32 - kPatch / 2) return;
#pragma unroll
    for (int i = 0; i < kPlanes * kRows; ++i) {
      if (i / kRows < work.planes)
        *work.tile.at(i / kRows, y + i % kRows, column - kPatch / 2) =
            __fdividef(sums[i / kRows][i % kRows], totals[i % kRows]);
    }
  }

  template <int kPatch = 3>
  __device__ __forceinline__ void run_for_patch(const Source& source, const StencilTile& work) const {
    if constexpr (kPatch < kLargestLanePatch) {
      if (kernel.patch > kPatch) return run_for_patch<kPatch + 2>(source, work);
    }
    if (work.planes == 3) return run<kPatch, 3>(source, work);
    if (work.planes == 1) return run<kPatch, 1>(source, work);
    run<kPatch, 4>(source, work);
  }

  __device__ __forceinline__ void operator()(const Source& source, const StencilTile& work) const {
    follow_curve<kThreads, false>(kernel.measured_noise, kernel.stabilised_planes(work.group), work.tile,
                                  work.tile.plane);
    run_for_patch(source, work);
    __syncthreads();
    follow_curve<kThreads, true>(kernel.measured_noise, kernel.stabilised_planes(work.group), work.tile,
                                 work.height * work.tile.pitch);
  }
};

}  // namespace

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const NlmKernel& kernel) {
  if (try_byte_nlm(operands, context, kernel)) return;
  StencilLayout layout{{kernel.window.x, kernel.window.y, kernel.patch_border()}};
  layout.window.y.size += kOffsets - 1;
  layout.width = 2 * useful_lanes(kernel.patch);
  layout.most_rows = 2 * kRows;
  const auto first_other = operands.sources.begin() + 1;
  const auto* others =
      context.upload(std::vector<Direct<Source>>(first_other, first_other + kernel.other_count));
  const auto try_tile = [&](const auto& tile) {
    return try_stencil_on_cuda(operands, context, layout, tile);
  };
  const bool is_queued =
      kernel.patch <= kLargestLanePatch && (others != nullptr ? try_tile(NlmTile<true>{kernel, others})
                                                              : try_tile(NlmTile<false>{kernel, others}));
  if (!is_queued) gather_on_cuda(operands, context, kernel);
}

}  // namespace pipeline
