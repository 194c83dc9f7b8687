// All strips and all squares have the same weights, so a warp holds them in registers and walks down its
// strip, keeping the steps that the next square needs too.

#include <vector>

#include "cuda/kernels/byte_strip.cuh"
#include "stages/shared/byte_separable.cuh"

namespace pipeline {
namespace {

constexpr int kThreads = 128;
constexpr int kWarps = kThreads / kWarpLanes;
constexpr int kTileHeight = 64;
constexpr int kStepsPerSquare = kSquareSide / kStepRows;

// The most that an input can lie before a result of the same square.
constexpr int kMostBehind = kSquareSide - 1;

// A lane's part of a matrix depends only on how far its inputs are from its results.
struct Diagonals {
  const SplitMatrix* entries;

  __device__ SplitMatrix operator()(int result, int input) const {
    return entries[kMostBehind + input - result];
  }
};

// For `inputs` inputs, of which the first result's taps meet those from `first` on.
Diagonals upload_diagonals(CudaContext& context, std::span<const float> taps, int first, int inputs,
                           int result_gap) {
  const double scale = split_scale(taps);
  std::vector<float> weights(kMostBehind + inputs + 1);
  for (int tap = 0; tap < std::ssize(taps); ++tap)
    weights[kMostBehind + first + tap] = static_cast<float>(taps[tap] * scale);
  std::vector<SplitPair> pairs(kMostBehind + inputs);
  std::vector<SplitMatrix> entries(pairs.size());
  for (int i = 0; i < std::ssize(pairs); ++i) {
    pairs[i] = split(weights[i], weights[i + 1]);
    entries[i] = {pairs[i], i < result_gap ? SplitPair{} : pairs[i - result_gap]};
  }
  return {context.upload(entries)};
}

struct ByteSeparable {
  Tiling tiling;
  Border border;
  int2 offset;  // From a strip's origin to that of its input, which starts on a quad. x counts bytes.
  Diagonals row;
  Diagonals column;
  ByteLevels levels;
};

// For windows that reach up to kReach pixels.
template <int kReach, int kChannels>
struct Layout {
  static constexpr int kSpan = 1 + ceil_div(2 * kReach, kSquareSide);
  static constexpr int kSteps = kStepsPerSquare + ceil_div(2 * kReach, kStepRows);  // Of a square.
  static constexpr int kStripBytes = kSquareSide * kChannels;
  static constexpr int kStrips = kChannels == 1 ? 4 * kWarps : kWarps;
  static constexpr int kBlocks = kSteps * kChannels <= 12 ? 4 : (kSteps * kChannels <= 18 ? 3 : 2);

  static constexpr ByteTile input() {
    constexpr int kWidth = (kStrips + kSpan - 1) * kStripBytes + kChunkBytes;
    return {kWidth, kTileHeight - kSquareSide + kSteps * kStepRows, strip_pitch(kWidth)};
  }
  static constexpr ByteTile result() {
    return {kStrips * kStripBytes, kTileHeight, strip_pitch(kStrips * kStripBytes)};
  }
};

template <int kReach, int kChannels, typename Sizes = Layout<kReach, kChannels>>
__global__ void __launch_bounds__(kThreads, Sizes::kBlocks)
    filter_bytes(ImageView in, ImageView out, const __grid_constant__ ByteSeparable filter) {
  constexpr ByteTile kInput = Sizes::input();
  constexpr ByteTile kResult = Sizes::result();
  std::uint8_t* input = shared_bytes();
  std::uint8_t* result = input + kInput.bytes_to_load();
  const int2 origin = filter.tiling.origin();
  const int lead = filter.offset.x & (kChunkBytes - 1);
  const RowWeights<Sizes::kSpan> row_weights(filter.row);
  SplitMatrix column_weights[Sizes::kSteps];
#pragma unroll
  for (int step = 0; step < Sizes::kSteps; ++step) column_weights[step] = step_weights(step, filter.column);
  load_bytes<kThreads>(in, filter.border, {origin.x + filter.offset.x - lead, origin.y + filter.offset.y},
                       kReach * kChannels, kInput, input);
  __syncthreads();

#pragma unroll 1
  for (int strip = 0; strip < Sizes::kStrips; strip += kWarps) {
    const int left = (strip + warp_index()) * Sizes::kStripBytes;
    const std::uint8_t* from = input + lead + left + ByteQuad<kChannels>::offset(kInput.pitch);
    std::uint8_t* to = result + left + ByteQuad<kChannels>::offset(kResult.pitch);
    StripStep<kChannels> steps[kInput.rows / kStepRows];
#pragma unroll
    for (int step = 0; step < kInput.rows / kStepRows; ++step) {
      steps[step] = row_weights.template filter<kChannels>(from + step * kStepRows * kInput.pitch);
      const int first = step + 1 - Sizes::kSteps;
      if (first < 0 || first % kStepsPerSquare != 0) continue;
      StripSquare<kChannels> square;
#pragma unroll
      for (int i = 0; i < Sizes::kSteps; ++i) square.add(column_weights[i], steps[first + i]);
      square.write(filter.levels, to + first * kStepRows * kResult.pitch, kResult.pitch);
    }
  }
  __syncthreads();
  store_bytes<kThreads>(out, origin, kResult, result);
}

template <int kReach, int kChannels>
bool try_reach(const Operands& operands, CudaContext& context, const SeparableKernel& kernel) {
  using Sizes = Layout<kReach, kChannels>;
  const Window& window = kernel.window;
  if (window.reach() > kReach) return false;

  const Sink& sink = operands.sink;
  const int first = modulo(window.left(0), 4);
  const std::span<const float> row(kernel.row, window.x.size);
  const std::span<const float> column(kernel.column, window.y.size);
  const ByteSeparable filter{
      {Sizes::result().width, kTileHeight, sink.width() * kChannels, sink.view.rows, 1},
      window.border,
      {(window.left(0) - first) * kChannels, window.top(0)},
      upload_diagonals(context, row, first, Sizes::kSpan * kSquareSide, kResultGapAcross),
      upload_diagonals(context, column, 0, Sizes::kSteps * kStepRows, kResultGapDown),
      {split_scale(row) * split_scale(column), sink.quantizer}};
  launch(filter_bytes<kReach, kChannels>, filter.tiling.grid(), kThreads,
         Sizes::input().bytes_to_load() + Sizes::result().bytes(), context, operands.sources[0].view,
         sink.view, filter);
  return true;
}

}  // namespace

bool try_byte_separable(const Operands& operands, CudaContext& context, const SeparableKernel& kernel) {
  if (kernel.window.border == Border::shrink || kernel.sharpens || kernel.kept_channel >= 0) return false;
  return try_with_byte_channels(operands, [&](auto channels) {
    return try_reach<4, channels()>(operands, context, kernel) ||
           try_reach<8, channels()>(operands, context, kernel) ||
           try_reach<SeparableKernel::kMaxReach, channels()>(operands, context, kernel);
  });
}

}  // namespace pipeline
