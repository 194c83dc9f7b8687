#pragma once

// These move a rectangle of 8-bit pixels to and from shared memory, where it keeps its channels interleaved.

#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/split_product.cuh"

namespace pipeline {

inline constexpr int kChunkBytes = 16;  // What a thread moves at once.

// The shape of such a rectangle. Its width and pitch are in bytes, and are whole chunks.
struct ByteTile {
  int width;
  int rows;
  int pitch;

  constexpr int bytes() const { return rows * pitch; }
  // Loading also lists where each row is in the image.
  constexpr int bytes_to_load() const { return bytes() + round_up(rows * int{sizeof(void*)}, kChunkBytes); }
};

__device__ __forceinline__ std::uint8_t* shared_bytes() {
  return reinterpret_cast<std::uint8_t*>(shared_floats());
}

namespace byte_tile_detail {

constexpr int kInFlight = 10;  // Loads that a thread issues before it uses the first.

__device__ __forceinline__ int row_bytes(const ImageView& view) {
  return view.format.shape.width * view.format.shape.channels;
}

template <typename T>
__device__ __forceinline__ bool has_rows_of(const ImageView& view) {
  return (reinterpret_cast<std::uintptr_t>(view.data) | row_bytes(view)) % sizeof(T) == 0;
}

// A thread keeps to one column of a tile, and takes every `stride`th row.
template <int kThreads>
struct ThreadColumn {
  int stride;
  int row;
  int column;

  __device__ explicit ThreadColumn(unsigned columns)
      : stride(kThreads / columns), row(threadIdx.x / columns), column(threadIdx.x % columns) {}

  __device__ bool is_idle() const { return row >= stride; }
};

// Reads up to a word past the chunk.
__device__ __forceinline__ uint4 load_unaligned(const std::uint8_t* from) {
  const auto lead = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(from) % 4);
  const auto* words = reinterpret_cast<const std::uint32_t*>(from - lead);
  const auto word = [&](int i) { return __funnelshift_r(__ldg(words + i), __ldg(words + i + 1), 8 * lead); };
  return {word(0), word(1), word(2), word(3)};
}

// Loads the chunks that lie from byte 0 of the image's rows up to `end`.
template <int kThreads, typename Load>
__device__ __forceinline__ void load_chunks(const std::uint8_t* const* rows, int left, int end,
                                            const ByteTile& tile, std::uint8_t* to, const Load& load) {
  const ThreadColumn<kThreads> own(tile.width / kChunkBytes);
  const auto x = static_cast<unsigned>(left + own.column * kChunkBytes);
  if (own.is_idle() || x >= static_cast<unsigned>(end)) return;
#pragma unroll 1
  for (int top = own.row; top < tile.rows; top += kInFlight * own.stride) {
    uint4 chunks[kInFlight] = {};
#pragma unroll
    for (int n = 0; n < kInFlight; ++n) {
      const int y = top + n * own.stride;
      if (const std::uint8_t* row = y < tile.rows ? rows[y] : nullptr) chunks[n] = load(row + x);
    }
#pragma unroll
    for (int n = 0; n < kInFlight; ++n) {
      const int y = top + n * own.stride;
      if (y < tile.rows)
        *reinterpret_cast<uint4*>(to + y * tile.pitch + own.column * kChunkBytes) = chunks[n];
    }
  }
}

// Loads, a byte at a time, the tile's columns from `first` up to `end`.
template <int kThreads>
__device__ __forceinline__ void load_edge(const std::uint8_t* const* rows, const Shape& shape, Border border,
                                          int left, int first, int end, const ByteTile& tile,
                                          std::uint8_t* to) {
  constexpr int kWarps = kThreads / kWarpLanes;
#pragma unroll 1
  for (int column = first + lane_index(); column < end; column += kWarpLanes) {
    const int c = modulo(left + column, shape.channels);
    const int x = resolve(border, (left + column - c) / shape.channels, shape.width);
#pragma unroll 1
    for (int top = warp_index(); top < tile.rows; top += kInFlight * kWarps) {
      std::uint8_t bytes[kInFlight];
#pragma unroll
      for (int n = 0; n < kInFlight; ++n) {
        const std::uint8_t* row = rows[min(top + n * kWarps, tile.rows - 1)];
        bytes[n] = row != nullptr && x >= 0 ? __ldg(row + (x * shape.channels + c)) : 0;
      }
#pragma unroll
      for (int n = 0; n < kInFlight; ++n) {
        if (top + n * kWarps < tile.rows) to[(top + n * kWarps) * tile.pitch + column] = bytes[n];
      }
    }
  }
}

template <int kThreads, typename T>
__device__ __forceinline__ void store_as(const ImageView& view, int2 origin, const ByteTile& tile,
                                         const std::uint8_t* from) {
  constexpr int kSize = sizeof(T);
  const int columns = lesser(tile.width / kSize, kThreads);
  const ThreadColumn<kThreads> own(columns);
  const int width = min(tile.width, row_bytes(view) - origin.x);
  const int rows = min(tile.rows, view.rows.first + view.rows.count - origin.y);
  if (own.is_idle()) return;
#pragma unroll 1
  for (int x = own.column * kSize; x < width; x += columns * kSize) {
    std::uint8_t* to = view.row<std::uint8_t>(origin.y + own.row) + origin.x + x;
#pragma unroll 4
    for (int y = own.row; y < rows; y += own.stride, to += std::int64_t{own.stride} * row_bytes(view))
      *reinterpret_cast<T*>(to) = *reinterpret_cast<const T*>(from + y * tile.pitch + x);
  }
}

}  // namespace byte_tile_detail

// Fills a tile, at most a chunk for each thread wide, from `origin`, whose x counts bytes and is whole
// chunks. Bytes farther than `reach` beyond the ends of the image's rows stay unset, and must get no weight.
// The caller synchronises.
template <int kThreads>
__device__ __forceinline__ void load_bytes(const ImageView& view, Border border, int2 origin, int reach,
                                           const ByteTile& tile, std::uint8_t* to) {
  using namespace byte_tile_detail;
  const Shape& shape = view.format.shape;
  auto* rows = reinterpret_cast<const std::uint8_t**>(to + tile.bytes());
#pragma unroll 1
  for (int row = static_cast<int>(threadIdx.x); row < tile.rows; row += kThreads) {
    const int y = resolve(border, origin.y + row, shape.height);
    rows[row] = y < 0 ? nullptr : view.row<const std::uint8_t>(y);
  }
  __syncthreads();

  int chunks_end = row_bytes(view);
  if (has_rows_of<uint4>(view)) {
    load_chunks<kThreads>(rows, origin.x, chunks_end, tile, to, [](const std::uint8_t* from) {
      return __ldg(reinterpret_cast<const uint4*>(from));
    });
  } else if (has_rows_of<uint2>(view)) {
    chunks_end = chunks_end / kChunkBytes * kChunkBytes;
    load_chunks<kThreads>(rows, origin.x, chunks_end, tile, to, [](const std::uint8_t* from) {
      const uint2 first = __ldg(reinterpret_cast<const uint2*>(from));
      const uint2 second = __ldg(reinterpret_cast<const uint2*>(from) + 1);
      return uint4{first.x, first.y, second.x, second.y};
    });
  } else {
    chunks_end = max(chunks_end - 4, 0) / kChunkBytes * kChunkBytes;
    load_chunks<kThreads>(rows, origin.x, chunks_end, tile, to,
                          [](const std::uint8_t* from) { return load_unaligned(from); });
  }
  if (origin.x >= 0 && origin.x + tile.width <= chunks_end) return;
#pragma unroll 1
  for (int side = 0; side < 2; ++side) {
    const int first = side == 0 ? -reach : chunks_end;
    const int end = side == 0 ? 0 : row_bytes(view) + reach;
    load_edge<kThreads>(rows, shape, border, origin.x, max(first - origin.x, 0),
                        min(end - origin.x, tile.width), tile, to);
  }
}

// Stores what of a tile falls inside the view when placed at `origin`. The caller synchronises first.
template <int kThreads>
__device__ __forceinline__ void store_bytes(const ImageView& view, int2 origin, const ByteTile& tile,
                                            const std::uint8_t* from) {
  using namespace byte_tile_detail;
  if (has_rows_of<uint4>(view)) return store_as<kThreads, uint4>(view, origin, tile, from);
  if (has_rows_of<uint2>(view)) return store_as<kThreads, uint2>(view, origin, tile, from);
  if (has_rows_of<std::uint32_t>(view)) return store_as<kThreads, std::uint32_t>(view, origin, tile, from);
  store_as<kThreads, std::uint8_t>(view, origin, tile, from);
}

}  // namespace pipeline
