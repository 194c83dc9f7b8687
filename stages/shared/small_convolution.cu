// The results of four rows and two pixels come from eight rows and six pixels. On tensor cores that is one
// product for each of the six columns, for 16 such patches at once. A lane takes a run of eight pixels in one
// of the four rows, and supplies the inputs of that row and of the one four below.

#include <vector>

#include "cuda/kernels/byte_levels.cuh"
#include "cuda/kernels/byte_tile.cuh"
#include "stages/shared/small_convolution.cuh"

namespace pipeline {
namespace {

constexpr int kMaxReach = 2;
constexpr int kMaxSide = 2 * kMaxReach + 1;
constexpr int kPatchRows = 4;
constexpr int kPatchWidth = 2;
constexpr int kRun = 8;
constexpr int kWarpWidth = kWarpLanes / kPatchRows * kRun;
constexpr int kWarpsAcross = 2;
constexpr int kWarpsDown = 2;
constexpr int kThreads = kWarpsAcross * kWarpsDown * kWarpLanes;
constexpr int kTileWidth = kWarpsAcross * kWarpWidth;

constexpr int warp_rows(int channels) { return channels == 4 ? 8 : 16; }
constexpr int tile_height(int channels) { return kWarpsDown * warp_rows(channels); }

// The table of weights has an entry for each place in a window where a lane's upper input can fall.
constexpr int kTableRows = 2 * kPatchRows - 1;
constexpr int kTableWidth = kMaxSide + 2 * (kPatchWidth - 1);
constexpr int table_index(int i, int j) { return (j + kPatchRows - 1) * kTableWidth + i + kPatchWidth - 1; }

struct SmallConvolution {
  Tiling tiling;
  Border border;
  const SplitPair* weights;
  ByteLevels levels;
};

// This pitch spreads a warp's runs over the most banks.
constexpr int pitch_for(int channels) {
  return kTileWidth * channels + (channels == 4 ? 3 : 2) * kChunkBytes;
}
constexpr ByteTile input_tile(int channels) {
  return {kTileWidth * channels + 2 * kChunkBytes, tile_height(channels) + 2 * kMaxReach,
          pitch_for(channels)};
}
constexpr ByteTile result_tile(int channels) {
  return {kTileWidth * channels, tile_height(channels), pitch_for(channels)};
}

// The samples around a run, each as a pair of tiny halves: the upper input and the lower.
template <int kChannels>
struct RunInputs {
  static constexpr int kMargin = sizeof(uint2);
  static constexpr int kSamples = kRun * kChannels + 2 * kMargin;

  std::uint32_t pairs[kSamples] = {};

  // The lower inputs become the upper ones.
  __device__ __forceinline__ void take_row(const std::uint8_t* run) {
#pragma unroll
    for (int i = 0; i < kSamples; ++i) {
      const uint2 words = reinterpret_cast<const uint2*>(run - kMargin)[i / 8];
      pairs[i] = __byte_perm(pairs[i], i % 8 < 4 ? words.x : words.y, 0x3432 + i % 4 * 0x100);
    }
  }

  // A left factor: pixel x of each half of the run.
  __device__ __forceinline__ uint2 column(int x, int c) const {
    return {pairs[kMargin + x * kChannels + c], pairs[kMargin + (x + kRun / 2) * kChannels + c]};
  }
};

template <int kReach, int kChannels>
__device__ __forceinline__ void convolve_run(const RunInputs<kChannels>& inputs,
                                             const SplitPair (&weights)[2 * kReach + kPatchWidth],
                                             float (&results)[kRun * kChannels]) {
#pragma unroll
  for (int patch = 0; patch < kRun / 2 / kPatchWidth * kChannels; ++patch) {
    const int x = patch / kChannels * kPatchWidth;
    const int c = patch % kChannels;
    float sums[4] = {};
#pragma unroll
    for (int i = 0; i < 2 * kReach + kPatchWidth; ++i)
      add_product(sums, inputs.column(x + i - kReach, c), weights[i].low);
#pragma unroll
    for (int i = 0; i < 2 * kReach + kPatchWidth; ++i)
      add_product(sums, inputs.column(x + i - kReach, c), weights[i].high);
#pragma unroll
    for (int n = 0; n < 4; ++n) results[(x + n % 2 + n / 2 * (kRun / 2)) * kChannels + c] = sums[n];
  }
}

template <int kReach, int kChannels>
__global__ void __launch_bounds__(kThreads)
    convolve_bytes(ImageView in, ImageView out, const __grid_constant__ SmallConvolution filter) {
  constexpr ByteTile kInput = input_tile(kChannels);
  constexpr ByteTile kResult = result_tile(kChannels);
  std::uint8_t* input = shared_bytes();
  std::uint8_t* result = input + kInput.bytes_to_load();
  const int2 origin = filter.tiling.origin();
  SplitPair weights[2 * kReach + kPatchWidth];
#pragma unroll
  for (int i = 0; i < 2 * kReach + kPatchWidth; ++i) {
    weights[i] = filter.weights[table_index(i + kMaxReach - kReach - lane_line() % kPatchWidth,
                                            lane_pair() - lane_line() / kPatchWidth)];
  }
  load_bytes<kThreads>(in, filter.border, {origin.x - kChunkBytes, origin.y - kMaxReach}, kReach * kChannels,
                       kInput, input);
  __syncthreads();

  const int offset = (warp_index() / kWarpsAcross * warp_rows(kChannels) + lane_pair()) * kInput.pitch +
                     (warp_index() % kWarpsAcross * kWarpWidth + lane_line() * kRun) * kChannels;
  RunInputs<kChannels> inputs;
  inputs.take_row(input + kChunkBytes + offset);
#pragma unroll
  for (int y = 0; y < warp_rows(kChannels); y += kPatchRows) {
    inputs.take_row(input + kChunkBytes + offset + (y + kPatchRows) * kInput.pitch);
    float sums[kRun * kChannels];
    convolve_run<kReach>(inputs, weights, sums);
    const auto word = [&](int i) {
      return filter.levels.word({sums[i], sums[i + 1], sums[i + 2], sums[i + 3]});
    };
#pragma unroll
    for (int i = 0; i < kRun * kChannels; i += 8)
      *reinterpret_cast<uint2*>(result + offset + y * kResult.pitch + i) = {word(i), word(i + 4)};
  }
  __syncthreads();
  store_bytes<kThreads>(out, origin, kResult, result);
}

template <int kChannels>
void convolve(const Operands& operands, CudaContext& context, const Window& window,
              const std::function<float(int, int)>& weight) {
  std::vector<float> weights((kTableRows + kPatchRows) * kTableWidth);
  for (int j = 0; j < window.y.size; ++j) {
    for (int i = 0; i < window.x.size; ++i)
      weights[table_index(i + kMaxReach - window.x.before, j + kMaxReach - window.y.before)] = weight(i, j);
  }
  const double scale = split_scale(weights);
  const auto scaled = [&](std::size_t i) { return static_cast<float>(weights[i] * scale); };
  std::vector<SplitPair> table(kTableRows * kTableWidth);
  for (std::size_t i = 0; i < table.size(); ++i)
    table[i] = split(scaled(i), scaled(i + kPatchRows * kTableWidth));

  const Sink& sink = operands.sink;
  const SmallConvolution filter{
      {kTileWidth * kChannels, tile_height(kChannels), sink.width() * kChannels, sink.view.rows, 1},
      window.border,
      context.upload(table),
      {scale, sink.quantizer}};
  launch(window.reach() <= 1 ? convolve_bytes<1, kChannels> : convolve_bytes<2, kChannels>,
         filter.tiling.grid(), kThreads,
         input_tile(kChannels).bytes_to_load() + result_tile(kChannels).bytes(), context,
         operands.sources[0].view, sink.view, filter);
}

}  // namespace

bool try_small_convolution(const Operands& operands, CudaContext& context, const Window& window,
                           const std::function<float(int, int)>& weight) {
  if (window.reach() > kMaxReach || window.border > Border::zero) return false;
  return try_with_byte_channels(operands, [&](auto channels) {
    convolve<channels()>(operands, context, window, weight);
    return true;
  });
}

}  // namespace pipeline
