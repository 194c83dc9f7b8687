// As nlm.cu, but a pixel is one word of three levels. Two instructions then add its squared difference to a
// running sum down the column, and since that sum is exact, a patch's rows are the difference of two of them.

#include "cuda/kernels/stencil.cuh"
#include "stages/nlm/byte_nlm.cuh"
#include "stages/nlm/lane_columns.cuh"

namespace pipeline {
namespace {

constexpr int kColours = 3;
constexpr int kRows = 12;
constexpr int kOffsets = 3;  // Vertical offsets that share one load of the other column.
constexpr int kWarpsDown = 2;
constexpr int kPitch = 96;  // Fixed, so that rows cost no address arithmetic.

struct ByteNlmTile {
  static constexpr int kThreads = 64 * kWarpsDown;
  static constexpr int kBlocks = 3;

  NlmKernel kernel;

  // The words take the place of the first plane.
  __device__ __forceinline__ static void pack_pixels(const Tile& tile) {
    for (int i = static_cast<int>(threadIdx.x); i < tile.plane; i += kThreads) {
      const float* red = tile.data + i;
      tile.data[i] = __uint_as_float(pack<std::uint8_t>({*red, red[tile.plane], red[2 * tile.plane], 0}, {}));
    }
  }

  template <int kPatch>
  __device__ __forceinline__ void run(const Source& source, const StencilTile& work) const {
    constexpr int kPatchRows = kRows + kPatch - 1;
    const NlmWeights weights = kernel.weights(kColours, 0);
    const float scale = -weights.scale / (255 * 255);

    const int lane = static_cast<int>(threadIdx.x) % 32;
    const int column = static_cast<int>(threadIdx.x) / 32 % 2 * useful_lanes(kPatch) + lane;
    const int y = static_cast<int>(threadIdx.x) / 64 * kRows;
    const int reach = kernel.search / 2;
    const bool shrinks = kernel.window.border == Border::shrink;
    const auto read = [&](int row, int x) { return __float_as_uint(work.in.data[(y + row) * kPitch + x]); };

    std::uint32_t own[kPatchRows];
#pragma unroll
    for (int j = 0; j < kPatchRows; ++j) own[j] = read(reach + j, column + reach);
    float sums[kColours][kRows] = {};  // Of tiny bytes.
    float totals[kRows] = {};
#pragma unroll 1
    for (int dy = 0; dy < kernel.search; dy += kOffsets) {
      float biases[kRows + kOffsets - 1];
#pragma unroll
      for (int j = 0; j < kRows + kOffsets - 1; ++j)
        biases[j] =
            shrinks && !source.holds(0, work.origin.y + y + j + dy - reach) ? -INFINITY : weights.bias;
#pragma unroll 1
      for (int dx = 0; dx < kernel.search; ++dx) {
        const bool is_outside = shrinks && !source.holds(work.origin.x + column - kPatch / 2 + dx - reach, 0);
        std::uint32_t other[kPatchRows + kOffsets - 1];
#pragma unroll
        for (int j = 0; j < kPatchRows + kOffsets - 1; ++j) other[j] = read(dy + j, column + dx);
#pragma unroll
        for (int step = 0; step < kOffsets; ++step) {
          // Saturating turns the NaN of an infinite scale into no weight.
          const float step_scale = is_outside || dy + step >= kernel.search ? -INFINITY : scale;
          unsigned above[kPatchRows + 1] = {};
#pragma unroll
          for (int j = 0; j < kPatchRows; ++j) {
            const unsigned differences = __vabsdiffu4(own[j], other[j + step]);
            above[j + 1] = __dp4a(differences, differences, above[j]);
          }
#pragma unroll
          for (int n = 0; n < kRows; ++n) {
            const auto distance = static_cast<float>(sum_across<kPatch>(above[n + kPatch] - above[n]));
            const float weight = __saturatef(power_of_two(fmaf(distance, step_scale, biases[n + step])));
            totals[n] += weight;
#pragma unroll
            for (int c = 0; c < kColours; ++c)
              sums[c][n] = fmaf(weight, tiny_byte(other[n + step + kPatch / 2], c), sums[c][n]);
          }
        }
      }
    }
    __syncthreads();
    if (lane < kPatch / 2 || lane >= 32 - kPatch / 2) return;
    constexpr auto kToIntensity = static_cast<float>(1 / (255 * kTinyByte));
#pragma unroll
    for (int i = 0; i < kColours * kRows; ++i) {
      *work.tile.at(i / kRows, y + i % kRows, column - kPatch / 2) =
          __fdividef(sums[i / kRows][i % kRows] * kToIntensity, totals[i % kRows]);
    }
  }

  template <int kPatch = 3>
  __device__ __forceinline__ void run_for_patch(const Source& source, const StencilTile& work) const {
    if constexpr (kPatch < kLargestLanePatch) {
      if (kernel.patch > kPatch) return run_for_patch<kPatch + 2>(source, work);
    }
    run<kPatch>(source, work);
  }

  __device__ __forceinline__ void operator()(const Source& source, const StencilTile& work) const {
    pack_pixels(work.tile);
    __syncthreads();
    run_for_patch(source, work);
  }
};

}  // namespace

bool try_byte_nlm(const Operands& operands, CudaContext& context, const NlmKernel& kernel) {
  const Source& source = operands.sources[0];
  if (source.view.format.type != PixelType::uint8 || source.prologue.size > 0 ||
      source.channels != kColours || kernel.measured_noise != nullptr || kernel.other_count > 0 ||
      kernel.patch > kLargestLanePatch) {
    return false;
  }
  StencilLayout layout{{kernel.window.x, kernel.window.y, kernel.patch_border()}};
  layout.window.y.size += kOffsets - 1;
  layout.width = 2 * useful_lanes(kernel.patch);
  layout.most_rows = layout.least_rows = kWarpsDown * kRows;
  layout.pitch = kPitch;
  return layout.loaded_width() <= kPitch &&
         try_stencil_on_cuda(operands, context, layout, ByteNlmTile{kernel});
}

}  // namespace pipeline
