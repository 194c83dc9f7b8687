#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/tile.cuh"
#include "stages/shared/column_filter.cuh"

namespace pipeline {
namespace {

// A block turns a square of the input; each warp has one plane and each thread one column.
constexpr int kSide = 32;
constexpr int kThreads = kSide * kGroup;
// Sliding waits on its loads, so more warps pay for a few spills; a fifth block spills too much.
constexpr int kSlidingBlocks = 4;
constexpr int kPitch = kSide + 4;
constexpr int kTileRows = 2 * kSide;
constexpr std::size_t kSharedBytes = sizeof(float) * kGroup * kTileRows * kPitch;

struct Square {
  Tile tile{shared_floats(), kPitch, kTileRows * kPitch};
  int x;  // In the input.
  int y;
  int group;
  int c = static_cast<int>(threadIdx.x) / kSide;
  int column = static_cast<int>(threadIdx.x) % kSide;

  __device__ explicit Square(const Tiling& tiling)
      : x(tiling.origin().y), y(tiling.origin().x), group(tiling.group()) {}

  __device__ bool has_plane(const Source& source) const {
    return c < channels_in_group(source.channels, group);
  }
  __device__ float operator[](int row) const { return *tile.at(c, row, column); }

  // Loads `rows` rows, from `offset` below the top of the first window.
  __device__ __forceinline__ void load(const Direct<Source>& source, const Window& window, int offset,
                                       int rows) const {
    const int top = window.top(y) + offset;
    const bool repeats = repeats_one_row(window.border, top, rows, source.height());
    QuadGrid grid(kSide, kTileRows);
    grid.rows = repeats ? 1 : rows;
    __syncthreads();
    load_tile<kThreads>(source, window.outside(), group, {x, top}, grid, tile);
    __syncthreads();
    if (!repeats || !has_plane(source)) return;
    const float value = (*this)[0];
    for (int row = 1; row < rows; ++row) *tile.at(c, row, column) = value;
  }

  template <typename Result>
  __device__ __forceinline__ void store(const Direct<Sink>& sink, const Result& result) const {
    __syncthreads();
#pragma unroll
    for (int n = 0; n < kSide; n += 4)
      *reinterpret_cast<float4*>(tile.at(c, column, n)) = {result(n), result(n + 1), result(n + 2),
                                                           result(n + 3)};
    __syncthreads();
    store_tile<kThreads>(sink, group, {y, x}, {kSide, kSide / 2}, tile);
  }
};

// totals[square's row][group][plane][column]
__device__ std::size_t total_index(const Tiling& tiling, const Square& square) {
  const std::size_t line =
      (static_cast<std::size_t>(square.y / kSide) * tiling.groups + square.group) * kGroup + square.c;
  return line * tiling.down * kSide + square.x - tiling.first_row + square.column;
}

// Total is double for the exact sums of levels, and otherwise float.
template <typename Total>
__device__ __forceinline__ Total add_row(const ColumnKernel& kernel, const Square& square, Total total,
                                         int row) {
  if constexpr (std::is_same_v<Total, double>) return total + kernel.term(square[row]);
  return kernel.combine<Total>(total, square[row]);
}

template <typename Total>
__global__ void __launch_bounds__(kThreads)
    total_squares(const __grid_constant__ Direct<Source> source, Tiling tiling,
                  const __grid_constant__ ColumnKernel kernel, Total* totals) {
  const Square square(tiling);
  square.load(source, kernel.window, 0, kSide);
  if (!square.has_plane(source)) return;
  auto total = kernel.identity<Total>();
  for (int row = 0; row < kSide; ++row) total = add_row(kernel, square, total, row);
  totals[total_index(tiling, square)] = total;
}

// For each square, the total of the `count` squares after it. A kernel of its own has enough threads to hide
// the wait for these loads.
template <typename Total>
__global__ void total_middles(const __grid_constant__ ColumnKernel kernel, const Total* __restrict__ totals,
                              std::size_t to_next_square, int count, Total* middles) {
  const std::size_t index = std::size_t{blockIdx.x} * kThreads + threadIdx.x;
  auto total = kernel.identity<Total>();
#pragma unroll 8
  for (int step = 1; step <= count; ++step)
    total = kernel.combine(total, totals[index + step * to_next_square]);
  middles[index] = total;
}

// A long window is the end of its first square, the totals of the squares between, and the start of the last
// two. Unlike a running sum this never subtracts, so one huge value cannot spoil the pixels after it.
template <typename Total>
__global__ void __launch_bounds__(kThreads, sizeof(Total) == sizeof(float) ? kSlidingBlocks : 2)
    slide_columns(const __grid_constant__ Direct<Source> source, const __grid_constant__ Direct<Sink> sink,
                  Tiling tiling, const __grid_constant__ ColumnKernel kernel, const Total* middles) {
  const Square square(tiling);
  const int size = kernel.window.y.size;
  const int squares = (size - 1) / kSide;
  const int rest = (size - 1) % kSide;
  Total results[kSide];
  for (Total& result : results) result = kernel.identity<Total>();
#pragma unroll 1
  for (int part = 0; part < (squares == 0 ? 1 : 2); ++part) {
    square.load(source, kernel.window, part * squares * kSide,
                part == 0 && squares > 0 ? kSide : kSide + rest);
    if (!square.has_plane(source)) continue;
    auto total = kernel.identity<Total>();
    if (squares == 0) {
#pragma unroll 1
      for (int j = 0; j < size; ++j) {
#pragma unroll
        for (int n = 0; n < kSide; ++n) results[n] = add_row(kernel, square, results[n], n + j);
      }
    } else if (part == 0) {
#pragma unroll
      for (int n = kSide - 1; n >= 0; --n) results[n] = total = add_row(kernel, square, total, n);
    } else {
      if (squares > 1) total = middles[total_index(tiling, square)];
      for (int row = 0; row < rest; ++row) total = add_row(kernel, square, total, row);
#pragma unroll
      for (int n = 0; n < kSide; ++n) {
        total = add_row(kernel, square, total, rest + n);
        results[n] = kernel.combine(results[n], total);
      }
    }
  }
  const Shape& input = source.view.format.shape;
  if constexpr (std::is_same_v<Total, double>) {
    fill_in_turn(results, [&](int n, double total) {
      return kernel.finish(total, square.x + square.column, square.y + n, input);
    });
    square.store(sink, [&](int n) { return static_cast<float>(results[n]); });
  } else {
    const float share = kernel.finish(1, 0, square.y + square.column, input);
    square.store(sink, [&](int n) { return results[n] * __shfl_sync(~0U, share, n); });
  }
}

template <typename Total>
void slide(const Source& source, const Sink& sink, CudaContext& context, const ColumnKernel& kernel) {
  const Tiling tiling(kSide, kSide, sink);
  Total* middles = nullptr;
  if (const int between = (kernel.window.y.size - 1) / kSide - 1; between > 0) {
    const Tiling all(kSide, kSide, sink.width() + kernel.window.y.size, sink.view.rows, sink.channels);
    const std::size_t per_square = std::size_t{kThreads} * all.down * all.groups;
    auto* totals =
        static_cast<Total*>(context.scratch(sizeof(Total) * per_square * (all.across + tiling.across)));
    middles = totals + per_square * all.across;
    launch(total_squares<Total>, all.grid(), kThreads, kSharedBytes, context, source, all, kernel, totals);
    launch(total_middles<Total>, tiling.grid().x * all.groups, kThreads, 0, context, kernel, totals,
           per_square, between, middles);
  }
  launch(slide_columns<Total>, tiling.grid(), kThreads, kSharedBytes, context, source, sink, tiling, kernel,
         middles);
}

}  // namespace

template <>
void cuda_kernel(const Operands& operands, CudaContext& context, const ColumnKernel& kernel) {
  const Source& source = operands.sources[0];
  const Sink& sink = operands.sink;
  if (kernel.reduction >= Reduction::level_sum) return slide<double>(source, sink, context, kernel);
  if (kernel.reduction != Reduction::weighted) return slide<float>(source, sink, context, kernel);
  convolve_columns_on_cuda(operands, context, kernel);
}

}  // namespace pipeline
