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
constexpr int kTileWidth = kWarps * kSquareSide;
// No weight reaches 2, so the scaled ones fit a half.
constexpr float kWeightScale = 1 << kSplitExponent;

// The first input of a result. Results past the end stand for the last.
__host__ __device__ int start_of(const AxisView& axis, int result) {
  return axis.first[lesser(result, axis.size - 1)];
}

// A strip's input starts on a quad.
__host__ __device__ int strip_start(const AxisView& x, int strip) { return start_of(x, strip) & -4; }

// A lane's part of a matrix of weights.
__device__ __forceinline__ SplitMatrix weights_of(const AxisView& axis, int result, int result_gap,
                                                  int input) {
  const auto pair = [&](int position) {
    const float* first_tap = axis.weights + min(position, axis.size - 1);
    const auto weight = [&](unsigned tap) {
      const std::uint64_t place = std::uint64_t{tap} * static_cast<unsigned>(axis.size);
      return tap < static_cast<unsigned>(axis.taps) ? __ldg(first_tap + place) * kWeightScale : 0;
    };
    const int tap = input - start_of(axis, position);
    return split(weight(tap), weight(tap + 1));
  };
  return {pair(result), pair(result + result_gap)};
}

// The largest measure(first result) among the runs of `count` results.
template <typename Measure>
int most_of(const AxisView& axis, int count, const Measure& measure) {
  int most = 0;
  for (int first = 0; first < axis.size; first += count) most = std::max(most, measure(first));
  return most;
}

struct ByteResize {
  Tiling tiling;
  ByteTile input;
  int steps;  // Of a square.
  ByteLevels levels;

  constexpr ByteTile result(int channels) const {
    return {kTileWidth * channels, tiling.height, strip_pitch(kTileWidth * channels)};
  }
  std::size_t shared_size(int channels) const {
    const int matrices = tiling.height / kSquareSide * steps;
    return input.bytes_to_load() + result(channels).bytes() + sizeof(SplitMatrix) * kWarpLanes * matrices;
  }
};

template <int kSpan, int kChannels>
__global__ void __launch_bounds__(kThreads, kSpan <= 4 ? 4 : 3)
    resize_bytes(ImageView in, ImageView out, const __grid_constant__ ByteResize tiles,
                 const __grid_constant__ ResizeKernel kernel) {
  const ByteTile result_tile = tiles.result(kChannels);
  std::uint8_t* input = shared_bytes();
  std::uint8_t* result = input + tiles.input.bytes_to_load();
  SplitMatrix* column_weights = reinterpret_cast<SplitMatrix*>(result + result_tile.bytes()) + lane_index();
  const int2 origin = tiles.tiling.origin();
  const int2 corner{strip_start(kernel.x, origin.x) * kChannels & -kChunkBytes, start_of(kernel.y, origin.y)};
  const int strip = origin.x + warp_index() * kSquareSide;
  const int left = strip_start(kernel.x, strip);

  const RowWeights<kSpan> row_weights(
      [&](int x, int input_x) { return weights_of(kernel.x, strip + x, kResultGapAcross, left + input_x); });
#pragma unroll 3
  for (int matrix = warp_index(); matrix < tiles.tiling.height / kSquareSide * tiles.steps;
       matrix += kWarps) {
    const int top = origin.y + matrix / tiles.steps * kSquareSide;
    column_weights[matrix * kWarpLanes] = step_weights(matrix % tiles.steps, [&](int y, int input_y) {
      return weights_of(kernel.y, top + y, kResultGapDown, start_of(kernel.y, top) + input_y);
    });
  }
  load_bytes<kThreads>(in, kernel.outside.border, corner, kernel.x.taps * kChannels, tiles.input, input);
  __syncthreads();

  const int pitch = tiles.input.pitch;
  input += left * kChannels - corner.x + ByteQuad<kChannels>::offset(pitch);
  std::uint8_t* to = result + (strip - origin.x) * kChannels + ByteQuad<kChannels>::offset(result_tile.pitch);
#pragma unroll 1
  for (int top = 0; top < result_tile.rows; top += kSquareSide) {
    const std::uint8_t* from = input + (start_of(kernel.y, origin.y + top) - corner.y) * pitch;
    StripSquare<kChannels> square;
#pragma unroll 1
    for (int step = 0; step < tiles.steps; ++step, column_weights += kWarpLanes, from += kStepRows * pitch)
      square.add(*column_weights, row_weights.template filter<kChannels>(from));
    square.write(tiles.levels, to + top * result_tile.pitch, result_tile.pitch);
  }
  __syncthreads();
  store_bytes<kThreads>(out, {origin.x * kChannels, origin.y}, result_tile, result);
}

template <int kSpan, int kChannels>
bool try_tiles(const Operands& operands, CudaContext& context, const ResizeLaunch& kernel) {
  const AxisView& x = kernel.host.x;
  const AxisView& y = kernel.host.y;
  const int steps =
      ceil_div(most_of(y, kSquareSide, [&](int top) { return y.span(top, kSquareSide); }), kStepRows);
  const int last_strip = most_of(x, kTileWidth, [&](int left) {
    return strip_start(x, left + kTileWidth - kSquareSide) * kChannels -
           (strip_start(x, left) * kChannels & -kChunkBytes);
  });
  const int width = round_up(last_strip, kChunkBytes) + kSpan * kSquareSide * kChannels;
  if (width > kThreads * kChunkBytes) return false;

  // The tallest tile of which four blocks fit a large multiprocessor; failing that, of which two do.
  for (const std::size_t wanted : {std::size_t{55} << 10, std::size_t{112} << 10}) {
    const std::size_t limit = std::min(wanted, context.shared_memory_limit());
    for (const int rows : {4 * kSquareSide, 2 * kSquareSide, kSquareSide}) {
      const int last_square =
          most_of(y, rows, [&](int top) { return start_of(y, top + rows - kSquareSide) - start_of(y, top); });
      const ByteResize tiles{{kTileWidth, rows, operands.sink},
                             {width, last_square + steps * kStepRows, strip_pitch(width)},
                             steps,
                             {double{kWeightScale} * kWeightScale, operands.sink.quantizer}};
      if (tiles.input.rows > static_cast<int>(limit) / width || tiles.shared_size(kChannels) > limit)
        continue;
      launch(resize_bytes<kSpan, kChannels>, tiles.tiling.grid(), kThreads, tiles.shared_size(kChannels),
             context, operands.sources[0].view, operands.sink.view, tiles, kernel.device);
      return true;
    }
  }
  return false;
}

}  // namespace

bool try_byte_resize(const Operands& operands, CudaContext& context, const ResizeLaunch& kernel) {
  return try_with_byte_channels(operands, [&](auto channels) {
    const AxisView& x = kernel.host.x;
    const int widest = most_of(x, kSquareSide, [&](int strip) {
      return start_of(x, strip + kSquareSide - 1) + x.taps - strip_start(x, strip);
    });
    const int span = ceil_div(widest, kSquareSide);
    if (span <= 2) return try_tiles<2, channels()>(operands, context, kernel);
    if (span == 3) return try_tiles<3, channels()>(operands, context, kernel);
    if (span == 4) return try_tiles<4, channels()>(operands, context, kernel);
    return span <= 6 && try_tiles<6, channels()>(operands, context, kernel);
  });
}

}  // namespace pipeline
