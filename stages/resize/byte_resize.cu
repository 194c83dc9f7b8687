// Each warp has one strip, whose weights it holds in registers. The weights of the squares are the same for
// all strips, and lie in shared memory. A square's steps start at its own first input row, so any scale will
// do.

#include <algorithm>

#include "cuda/kernels/byte_strip.cuh"
#include "stages/resize/byte_resize.cuh"

namespace pipeline {
namespace {

constexpr int kThreads = 128;
constexpr int kWarps = kThreads / kWarpLanes;
constexpr int kTileWidth = kWarps * kChunkBytes;
constexpr int kMostTileRows = 64;
constexpr std::size_t kMostSharedBytes = std::size_t{55} << 10;  // Four blocks to a large multiprocessor.
// No weight reaches 2, so the scaled ones fit a half.
constexpr float kWeightScale = 1 << kSplitExponent;

// An axis that counts samples, `channels` to a position. Samples past its end stand for the last position.
struct SampleAxis {
  AxisView axis;
  int channels;

  __host__ __device__ int position(int sample) const { return lesser(sample / channels, axis.size - 1); }
  // The first input sample for the results from `sample` on, and the end of those up to `sample`.
  __host__ __device__ int start(int sample) const { return axis.first[position(sample)] * channels; }
  __host__ __device__ int end(int sample) const { return start(sample) + axis.taps * channels; }

  // The weights in result `sample` of input sample `input` and the next.
  __device__ __forceinline__ SplitPair weights(int sample, int input) const {
    constexpr int kFractionBits = 16;
    const unsigned reciprocal = (1 << kFractionBits) / channels + 1;
    const float* first_tap = axis.weights + position(sample);
    const auto weight = [&](unsigned distance) {
      const unsigned tap = distance * reciprocal >> kFractionBits;
      const bool is_tap = (tap * channels == distance) & (tap < static_cast<unsigned>(axis.taps));
      return is_tap ? __ldg(first_tap + std::uint64_t{tap} * static_cast<unsigned>(axis.size)) * kWeightScale
                    : 0;
    };
    const int distance = input - start(sample) - sample % channels;
    return split(weight(distance), weight(distance + 1));
  }

  __device__ __forceinline__ SplitMatrix weights(int sample, int result_gap, int input) const {
    return {weights(sample, input), weights(sample + result_gap, input)};
  }

  // The most inputs that `count` results read, from a multiple of `alignment`.
  int widest_span(int count, int alignment) const {
    int widest = 0;
    for (int sample = 0; sample < axis.size * channels; sample += count)
      widest = std::max(widest, end(sample + count - 1) - (start(sample) & -alignment));
    return widest;
  }

  // The farthest that the inputs of a tile's last strip or square start from those of the tile.
  int farthest_start(int tile, int part, int alignment) const {
    int farthest = 0;
    for (int sample = 0; sample < axis.size * channels; sample += tile)
      farthest = std::max(farthest, start(sample + tile - part) - (start(sample) & -alignment));
    return farthest;
  }
};

struct ByteResize {
  Tiling tiling;
  ByteTile input;
  ByteTile result;
  int steps;  // Of a square.
  ByteLevels levels;

  constexpr int step_count() const { return tiling.height / kSquareRows * steps; }
  std::size_t shared_size() const {
    return input.bytes_to_load() + result.bytes() + sizeof(SplitMatrix) * kWarpLanes * step_count();
  }
};

template <int kChunks>
__global__ void __launch_bounds__(kThreads, 4)
    resize_bytes(ImageView in, ImageView out, const __grid_constant__ ByteResize tiles,
                 const __grid_constant__ ResizeKernel kernel) {
  const SampleAxis x{kernel.x, in.format.shape.channels};
  const SampleAxis y{kernel.y, 1};
  std::uint8_t* input = shared_bytes();
  std::uint8_t* result = input + tiles.input.bytes_to_load();
  SplitMatrix* column_weights = reinterpret_cast<SplitMatrix*>(result + tiles.result.bytes()) + lane_index();
  const int2 origin = tiles.tiling.origin();
  const int2 corner{x.start(origin.x) & -kChunkBytes, y.start(origin.y)};
  const int strip = origin.x + warp_index() * kChunkBytes;
  const int strip_start = x.start(strip) & -4;
  load_bytes<kThreads>(in, kernel.outside.border, corner, kChunks * kChunkBytes, tiles.input, input);

  if (warp_index() * kSquareRows < tiles.tiling.height) {
    const int top = origin.y + warp_index() * kSquareRows;
    const auto weights = [&](int row, int input_row) {
      return y.weights(top + row, kResultGapDown, y.start(top) + input_row);
    };
#pragma unroll 3
    for (int step = 0; step < tiles.steps; ++step)
      column_weights[(warp_index() * tiles.steps + step) * kWarpLanes] = step_weights(step, weights);
  }
  const RowWeights<kChunks> row_weights(
      [&](int sample, int byte) { return x.weights(strip + sample, kResultGapAcross, strip_start + byte); });
  __syncthreads();

  const int pitch = tiles.input.pitch;
#pragma unroll 1
  for (int top = 0; top < tiles.tiling.height; top += kSquareRows) {
    const std::uint8_t* from =
        input + (y.start(origin.y + top) - corner.y) * pitch + (strip_start - corner.x) + lane_offset(pitch);
    StripSquare square;
#pragma unroll 2
    for (int step = 0; step < tiles.steps; ++step, column_weights += kWarpLanes)
      square.add(*column_weights, row_weights.filter(from + step * kStepRows * pitch));
    square.write(tiles.levels,
                 result + top * tiles.result.pitch + (strip - origin.x) + lane_offset(tiles.result.pitch),
                 tiles.result.pitch);
  }
  __syncthreads();
  store_bytes<kThreads>(out, origin, tiles.result, result);
}

template <int kChunks>
bool try_tiles(const Operands& operands, CudaContext& context, const ResizeLaunch& kernel) {
  static_assert(kMostTileRows <= kWarps * kSquareRows, "a warp lays out the weights of one square");
  const Sink& sink = operands.sink;
  const SampleAxis x{kernel.host.x, sink.channels};
  const SampleAxis y{kernel.host.y, 1};
  const int steps = ceil_div(y.widest_span(kSquareRows, 1), kStepRows);
  const int width = round_up(x.farthest_start(kTileWidth, kChunkBytes, kChunkBytes) & -4, kChunkBytes) +
                    kChunks * kChunkBytes;
  for (int rows = kMostTileRows; rows >= kSquareRows; rows /= 2) {
    const int input_rows = y.farthest_start(rows, kSquareRows, 1) + steps * kStepRows;
    if (std::size_t{1} * input_rows * width > kMostSharedBytes) continue;
    const ByteResize tiles{{kTileWidth, rows, sink.width() * sink.channels, sink.view.rows, 1},
                           {width, input_rows, strip_pitch(width)},
                           {kTileWidth, rows, strip_pitch(kTileWidth)},
                           steps,
                           {double{kWeightScale} * kWeightScale, sink}};
    if (tiles.shared_size() > std::min(kMostSharedBytes, context.shared_memory_limit())) continue;
    launch(resize_bytes<kChunks>, tiles.tiling.grid(), kThreads, tiles.shared_size(), context,
           operands.sources[0].view, sink.view, tiles, kernel.device);
    return true;
  }
  return false;
}

}  // namespace

bool try_byte_resize(const Operands& operands, CudaContext& context, const ResizeLaunch& kernel) {
  if (!is_bytes_to_bytes(operands)) return false;
  const SampleAxis x{kernel.host.x, operands.sink.channels};
  const int chunks = ceil_div(x.widest_span(kChunkBytes, 4), kChunkBytes);
  if (chunks <= 3) return try_tiles<3>(operands, context, kernel);
  if (chunks <= 5) return try_tiles<5>(operands, context, kernel);
  return chunks <= 9 && try_tiles<9>(operands, context, kernel);
}

}  // namespace pipeline
