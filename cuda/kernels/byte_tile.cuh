#pragma once

// Filters from 8-bit pixels to 8-bit pixels keep the bytes as they lie in the image, channels interleaved.
// These move a rectangle of them to and from shared memory, 16 bytes (a chunk) to a thread.

#include <algorithm>
#include <climits>
#include <cmath>
#include <span>

#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/split_product.cuh"
#include "cuda/kernels/tile.cuh"

namespace pipeline {

inline constexpr int kChunkBytes = 16;

// A byte with a zero byte above it is a tiny half in proportion to it. This half stands for 1.
inline constexpr double kTinyHalf = 0x1p-24;

inline bool is_bytes_to_bytes(const Operands& operands) {
  const auto has_bytes = [](const ImageView& view) {
    return view.format.type == PixelType::uint8 && view.format.row_bytes() <= INT_MAX / 2;
  };
  return has_bytes(operands.sources[0].view) && operands.sources[0].prologue.size == 0 &&
         has_bytes(operands.sink.view) && operands.sink.epilogue.size == 0;
}

// The power of two that prepares these weights for split().
inline double split_scale(std::span<const float> weights) {
  float largest = 0;
  for (const float weight : weights) largest = std::max(largest, std::abs(weight));
  int exponent = 0;
  std::frexp(largest, &exponent);
  return std::ldexp(1.0, kSplitExponent - exponent);
}

// Turns sums of tiny halves, times scaled weights, into levels.
struct ByteLevels {
  float to_intensity;
  Quantizer quantizer;

  ByteLevels(double weight_scale, const Sink& sink)
      : to_intensity(static_cast<float>(std::min<double>(1 / (kTinyHalf * weight_scale * 255), FLT_MAX))),
        quantizer(sink.quantizer) {}

  __device__ std::uint32_t word(float a, float b, float c, float d) const {
    return pack<std::uint8_t>({a * to_intensity, b * to_intensity, c * to_intensity, d * to_intensity},
                              quantizer);
  }
};

// The shape of a rectangle in shared memory. Its width and pitch are whole chunks.
struct ByteTile {
  QuadGrid chunks;  // Quads of words.
  int pitch;

  constexpr ByteTile(int width, int rows, int row_pitch) : chunks(width / 4, rows), pitch(row_pitch) {}

  constexpr int width() const { return chunks.across * kChunkBytes; }
  constexpr int bytes() const { return chunks.rows * pitch; }
  // Loading also lists where each row is in the image.
  constexpr int bytes_to_load() const { return bytes() + (chunks.rows + 1) / 2 * 2 * int{sizeof(void*)}; }
};

__device__ __forceinline__ std::uint8_t* shared_bytes() {
  return reinterpret_cast<std::uint8_t*>(shared_floats());
}

namespace byte_tile_detail {

__device__ __forceinline__ int row_bytes(const ImageView& view) {
  return view.format.shape.width * view.format.shape.channels;
}

__device__ __forceinline__ bool has_aligned_rows(const ImageView& view) {
  return (reinterpret_cast<std::uintptr_t>(view.data) | row_bytes(view)) % kChunkBytes == 0;
}

// Reads up to a word past the chunk.
__device__ __forceinline__ uint4 load_unaligned(const std::uint8_t* from) {
  const auto lead = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(from) % 4);
  const auto* words = reinterpret_cast<const std::uint32_t*>(from - lead);
  const auto word = [&](int i) { return __funnelshift_r(__ldg(words + i), __ldg(words + i + 1), 8 * lead); };
  return {word(0), word(1), word(2), word(3)};
}

// Loads the chunks that start from byte 0 of the image's rows and before `end`.
template <int kThreads, int kInFlight, typename Load>
__device__ __forceinline__ void load_chunks(const std::uint8_t* const* rows, int left, int end,
                                            const ByteTile& tile, std::uint8_t* to, const Load& load) {
#pragma unroll 1
  for (int first = static_cast<int>(threadIdx.x); first < tile.chunks.count();
       first += kInFlight * kThreads) {
    uint4 chunks[kInFlight];
    int places[kInFlight];
#pragma unroll
    for (int n = 0; n < kInFlight; ++n) {
      const int2 at = tile.chunks.locate(first + n * kThreads);
      const auto x = static_cast<unsigned>(left + 4 * at.x);
      const bool is_inside = (at.y < tile.chunks.rows) & (x < static_cast<unsigned>(end));
      const std::uint8_t* row = is_inside ? rows[at.y] : nullptr;
      places[n] = is_inside ? at.y * tile.pitch + 4 * at.x : -1;
      chunks[n] = row != nullptr ? load(row + x) : uint4{};
    }
#pragma unroll
    for (int n = 0; n < kInFlight; ++n) {
      if (places[n] >= 0) *reinterpret_cast<uint4*>(to + places[n]) = chunks[n];
    }
  }
}

// Loads, a byte at a time, the tile's columns from `first` up to `end`.
template <int kThreads>
__device__ __forceinline__ void load_edge(const std::uint8_t* const* rows, const Shape& shape, Border border,
                                          int left, int first, int end, const ByteTile& tile,
                                          std::uint8_t* to) {
  constexpr int kWarps = kThreads / kWarpLanes;
  constexpr int kInFlight = 10;
#pragma unroll 1
  for (int column = first + lane_index(); column < end; column += kWarpLanes) {
    const int c = modulo(left + column, shape.channels);
    const int x = resolve(border, (left + column - c) / shape.channels, shape.width);
#pragma unroll 1
    for (int top = warp_index(); top < tile.chunks.rows; top += kInFlight * kWarps) {
      std::uint8_t bytes[kInFlight];
#pragma unroll
      for (int n = 0; n < kInFlight; ++n) {
        const std::uint8_t* row = rows[min(top + n * kWarps, tile.chunks.rows - 1)];
        bytes[n] = row != nullptr && x >= 0 ? __ldg(row + (x * shape.channels + c)) : 0;
      }
#pragma unroll
      for (int n = 0; n < kInFlight; ++n) {
        if (top + n * kWarps < tile.chunks.rows) to[(top + n * kWarps) * tile.pitch + column] = bytes[n];
      }
    }
  }
}

}  // namespace byte_tile_detail

// Fills a tile from `origin`, whose x counts bytes and is a multiple of a chunk. Only the bytes within
// `reach` of the ends of the image's rows are set: any others must get no weight. The caller synchronises.
template <int kThreads>
__device__ __forceinline__ void load_bytes(const ImageView& view, Border border, int2 origin, int reach,
                                           const ByteTile& tile, std::uint8_t* to) {
  using namespace byte_tile_detail;
  const Shape& shape = view.format.shape;
  auto* rows = reinterpret_cast<const std::uint8_t**>(to + tile.bytes());
#pragma unroll 1
  for (int row = static_cast<int>(threadIdx.x); row < tile.chunks.rows; row += kThreads) {
    const int y = resolve(border, origin.y + row, shape.height);
    rows[row] = y < 0 ? nullptr : view.row<const std::uint8_t>(y);
  }
  __syncthreads();

  int chunks_end = row_bytes(view);
  if (has_aligned_rows(view)) {
    load_chunks<kThreads, 8>(rows, origin.x, chunks_end, tile, to, [](const std::uint8_t* from) {
      return __ldg(reinterpret_cast<const uint4*>(from));
    });
  } else {
    chunks_end = max(chunks_end - 4, 0) / kChunkBytes * kChunkBytes;
    load_chunks<kThreads, 4>(rows, origin.x, chunks_end, tile, to,
                             [](const std::uint8_t* from) { return load_unaligned(from); });
  }
  if (origin.x >= 0 && origin.x + tile.width() <= chunks_end) return;
#pragma unroll 1
  for (int side = 0; side < 2; ++side) {
    const int first = side == 0 ? -reach : chunks_end;
    const int end = side == 0 ? 0 : row_bytes(view) + reach;
    load_edge<kThreads>(rows, shape, border, origin.x, max(first - origin.x, 0),
                        min(end - origin.x, tile.width()), tile, to);
  }
}

// Stores what of a tile falls inside the view when placed at `origin`. The caller synchronises first.
template <int kThreads>
__device__ __forceinline__ void store_bytes(const ImageView& view, int2 origin, const ByteTile& tile,
                                            const std::uint8_t* from) {
  const int row_bytes = byte_tile_detail::row_bytes(view);
  const int width = min(tile.width(), row_bytes - origin.x);
  const int rows = min(tile.chunks.rows, view.rows.first + view.rows.count - origin.y);
  std::uint8_t* corner = view.row<std::uint8_t>(origin.y) + origin.x;
  if (byte_tile_detail::has_aligned_rows(view)) {
#pragma unroll 4
    for (int index = static_cast<int>(threadIdx.x); index < tile.chunks.count(); index += kThreads) {
      const int2 at = tile.chunks.locate(index);
      if (at.y >= rows || 4 * at.x >= width) continue;
      *reinterpret_cast<uint4*>(corner + std::int64_t{at.y} * row_bytes + 4 * at.x) =
          *reinterpret_cast<const uint4*>(from + at.y * tile.pitch + 4 * at.x);
    }
    return;
  }
#pragma unroll 1
  for (int x = lane_index(); x < width; x += kWarpLanes) {
#pragma unroll 4
    for (int y = warp_index(); y < rows; y += kThreads / kWarpLanes)
      corner[std::int64_t{y} * row_bytes + x] = from[y * tile.pitch + x];
  }
}

}  // namespace pipeline
