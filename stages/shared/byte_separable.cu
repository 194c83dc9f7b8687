// All strips and all squares have the same weights, so a warp holds them in registers and walks down its
// strips, keeping the steps that the next square needs too.

#include <vector>

#include "cuda/kernels/byte_strip.cuh"
#include "stages/shared/byte_separable.cuh"

namespace pipeline {
namespace {

constexpr int kThreads = 128;
constexpr int kBlocks = 4;
constexpr int kStrips = 2;  // Of each warp. They share most of their chunks.
constexpr int kTileWidth = kThreads / kWarpLanes * kStrips * kChunkBytes;
constexpr int kTileHeight = 64;
constexpr int kStepsPerSquare = kSquareRows / kStepRows;

// The most that an input can lie before a result in the same strip or square.
constexpr int kMostBehind = 15;

// A lane's part of a matrix depends only on how far its inputs are from its results.
struct Diagonals {
  const SplitMatrix* entries;

  __device__ SplitMatrix operator()(int result, int input) const {
    return entries[kMostBehind + input - result];
  }
};

// For `inputs` inputs, of which the taps meet every `stride`th from `first` on.
Diagonals upload_diagonals(CudaContext& context, std::span<const float> taps, int first, int stride,
                           int inputs, int result_gap) {
  const double scale = split_scale(taps);
  std::vector<float> weights(kMostBehind + inputs + 1);
  for (int tap = 0; tap < std::ssize(taps); ++tap)
    weights[kMostBehind + first + tap * stride] = static_cast<float>(taps[tap] * scale);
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
  int2 offset;  // From a strip's origin to that of its input, which starts on a word.
  int reach;    // In bytes.
  Diagonals row;
  Diagonals column;
  ByteLevels levels;
};

// A strip reads kChunks chunks, and a square kSteps steps.
template <int kChunks, int kSteps>
constexpr ByteTile input_tile() {
  constexpr int kWidth = kTileWidth + kChunks * kChunkBytes;
  return {kWidth, kTileHeight - kSquareRows + kSteps * kStepRows, strip_pitch(kWidth)};
}

constexpr ByteTile result_tile() { return {kTileWidth, kTileHeight, strip_pitch(kTileWidth)}; }

template <int kChunks, int kSteps>
__global__ void __launch_bounds__(kThreads, kChunks <= 4 ? kBlocks : kBlocks - 1)
    filter_bytes(ImageView in, ImageView out, const __grid_constant__ ByteSeparable filter) {
  constexpr ByteTile kInput = input_tile<kChunks, kSteps>();
  constexpr ByteTile kResult = result_tile();
  std::uint8_t* input = shared_bytes();
  std::uint8_t* result = input + kInput.bytes_to_load();
  const int2 origin = filter.tiling.origin();
  const int lead = filter.offset.x & (kChunkBytes - 1);
  load_bytes<kThreads>(in, filter.border, {origin.x + filter.offset.x - lead, origin.y + filter.offset.y},
                       filter.reach, kInput, input);
  const RowWeights<kChunks> row_weights(filter.row);
  SplitMatrix column_weights[kSteps];
#pragma unroll
  for (int step = 0; step < kSteps; ++step) column_weights[step] = step_weights(step, filter.column);
  __syncthreads();

  const int left = warp_index() * kStrips * kChunkBytes;
  const std::uint8_t* from = input + lead + left + lane_offset(kInput.pitch);
  std::uint8_t* to = result + left + lane_offset(kResult.pitch);
  StripStep steps[kInput.chunks.rows / kStepRows][kStrips];
#pragma unroll
  for (int step = 0; step < kInput.chunks.rows / kStepRows; ++step) {
#pragma unroll
    for (int strip = 0; strip < kStrips; ++strip)
      steps[step][strip] = row_weights.filter(from + step * kStepRows * kInput.pitch + strip * kChunkBytes);
    const int first = step + 1 - kSteps;
    if (first < 0 || first % kStepsPerSquare != 0) continue;
#pragma unroll
    for (int strip = 0; strip < kStrips; ++strip) {
      StripSquare square;
#pragma unroll
      for (int i = 0; i < kSteps; ++i) square.add(column_weights[i], steps[first + i][strip]);
      square.write(filter.levels, to + first * kStepRows * kResult.pitch + strip * kChunkBytes,
                   kResult.pitch);
    }
  }
  __syncthreads();
  store_bytes<kThreads>(out, origin, kResult, result);
}

template <int kChunks, int kSteps>
bool try_size(const Operands& operands, CudaContext& context, const SeparableKernel& kernel) {
  const Window& window = kernel.window;
  const Sink& sink = operands.sink;
  const int left = window.left(0) * sink.channels;
  const int first = modulo(left, 4);
  const int reach = (window.x.size - 1) * sink.channels;
  if (first + reach + kChunkBytes > kChunks * kChunkBytes ||
      window.y.size - 1 + kSquareRows > kSteps * kStepRows)
    return false;

  const std::span<const float> row(kernel.row, window.x.size);
  const std::span<const float> column(kernel.column, window.y.size);
  const ByteSeparable filter{
      {kTileWidth, kTileHeight, sink.width() * sink.channels, sink.view.rows, 1},
      window.border,
      {left - first, window.top(0)},
      std::max(window.x.before, window.x.after()) * sink.channels,
      upload_diagonals(context, row, first, sink.channels, kChunks * kChunkBytes, kResultGapAcross),
      upload_diagonals(context, column, 0, 1, kSteps * kStepRows, kResultGapDown),
      {split_scale(row) * split_scale(column), sink}};
  launch(filter_bytes<kChunks, kSteps>, filter.tiling.grid(), kThreads,
         input_tile<kChunks, kSteps>().bytes_to_load() + result_tile().bytes(), context,
         operands.sources[0].view, sink.view, filter);
  return true;
}

}  // namespace

bool try_byte_separable(const Operands& operands, CudaContext& context, const SeparableKernel& kernel) {
  if (!is_bytes_to_bytes(operands) || kernel.window.border == Border::shrink || kernel.sharpens ||
      kernel.kept_channel >= 0) {
    return false;
  }
  // The sizes of RGB windows that reach 4, 8, 12 and 16 pixels.
  return try_size<3, 3>(operands, context, kernel) || try_size<4, 4>(operands, context, kernel) ||
         try_size<6, 5>(operands, context, kernel) || try_size<7, 6>(operands, context, kernel);
}

}  // namespace pipeline
