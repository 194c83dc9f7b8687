#pragma once

// Device kernels work on planes of floats in shared memory. These move a rectangle between that form and an
// image, four pixels (a quad) to a thread, and run the per-pixel programs on the way.

#include <cstdint>

#include "cuda/kernels/words.cuh"

namespace pipeline {

struct Tile {
  float* data;
  int pitch;  // Both strides are multiples of 4.
  int plane;

  __device__ float* at(int c, int y, int x) const { return data + c * plane + y * pitch + x; }
};

// A rectangle's quads, numbered row by row.
struct QuadGrid {
  int across = 0;
  int rows = 0;
  std::uint32_t reciprocal = 0;

  QuadGrid() = default;
  constexpr QuadGrid(int width, int height)
      : across((width + 3) / 4), rows(height), reciprocal((0x80000000U + across - 1) / across) {}

  __device__ int count() const { return across * rows; }
  // The column and row of quad `index`.
  __device__ int2 locate(int index) const {
    const int y = static_cast<int>(__umulhi(2 * index, reciprocal));
    return {4 * (index - y * across), y};
  }
};

namespace tile_detail {

template <typename T, int kChannels, int kThreads>
__device__ __forceinline__ void load_words(const Direct<Source>& source, int2 origin, QuadGrid grid,
                                           const Tile& tile) {
  // All of a round's loads are issued before the first is used.
  constexpr int kInFlight = sizeof(T) * kChannels > 12 ? 2 : (sizeof(T) * kChannels > 6 ? 3 : 4);
#pragma unroll 1
  for (int first = threadIdx.x; first < grid.count(); first += kInFlight * kThreads) {
    // Left unset, those of every layout would hold registers all through a caller's loop.
    Word<T> words[kInFlight][kChannels] = {};
    int places[kInFlight];
    bool is_loaded[kInFlight];
#pragma unroll
    for (int n = 0; n < kInFlight; ++n) {
      const int2 at = grid.locate(first + n * kThreads);
      const int x = origin.x + at.x;
      const int y = origin.y + at.y;
      places[n] = at.y * tile.pitch + at.x;
      is_loaded[n] = (at.y < grid.rows) & (static_cast<unsigned>(x) < static_cast<unsigned>(source.width())) &
                     source.direct.has_row(y);
      const auto* from = reinterpret_cast<const Word<T>*>(source.direct.at(x, y));
#pragma unroll
      for (int w = 0; w < kChannels; ++w) {
        if (is_loaded[n]) words[n][w] = __ldg(from + w);
      }
    }
#pragma unroll
    for (int n = 0; n < kInFlight; ++n) {
      if (!is_loaded[n]) continue;
#pragma unroll
      for (int c = 0; c < kChannels; ++c) {
        const auto sample = [&](int i) {
          return unpack<T>(words[n][(i * kChannels + c) / 4], (i * kChannels + c) % 4);
        };
        *reinterpret_cast<float4*>(tile.data + c * tile.plane + places[n]) = {sample(0), sample(1), sample(2),
                                                                              sample(3)};
      }
    }
  }
}

// Loads, a pixel at a time, all but the rectangle from `low` up to `high`: first the rows above and below it,
// then the columns beside it.
template <int kThreads>
__device__ __forceinline__ void load_around(const Source& source, const Outside& outside, int group,
                                            int2 origin, QuadGrid grid, const Tile& tile, int2 low,
                                            int2 high) {
  const int stored = channels_in_group(source.view.format.shape.channels, group);
  const int in_rows = 4 * grid.across * (grid.rows - (high.y - low.y));
  const int beside = 4 * grid.across - (high.x - low.x);
#pragma unroll 1
  for (int index = threadIdx.x; index < in_rows + beside * (high.y - low.y); index += kThreads) {
    int2 at = grid.locate(index / 4);
    if (index < in_rows) {
      at = {at.x + index % 4, at.y < low.y ? at.y : at.y + high.y - low.y};
    } else {
      at = {(index - in_rows) % beside, low.y + (index - in_rows) / beside};
      if (at.x >= low.x) at.x += high.x - low.x;
    }
    const int x = resolve(outside.border, origin.x + at.x, source.width());
    const int y = resolve(outside.border, origin.y + at.y, source.height());
    const Pixel pixel = x < 0 || y < 0 ? outside.fill : load_stored(source.view, x, y, group);
#pragma unroll
    for (int c = 0; c < kGroup; ++c) {
      if (c < stored) *tile.at(c, at.y, at.x) = pixel[c];
    }
  }
}

// Looks for the rare value that is not finite with one addition each.
template <int kChannels, int N>
__device__ __forceinline__ void limit_floats(float (&v)[kGroup][N], Quantizer quantizer) {
  float sum = 0;
#pragma unroll
  for (int i = 0; i < kChannels * N; ++i) sum += fabsf(v[i / N][i % N]);
  if (sum <= FLT_MAX || quantizer.keep_non_finite) return;
#pragma unroll
  for (int i = 0; i < kChannels * N; ++i) v[i / N][i % N] = limited(v[i / N][i % N], FLT_MAX, false);
}

template <int N>
__device__ __forceinline__ void read_quad(const Tile& tile, int2 at, int planes, float (&v)[kGroup][N],
                                          int slot) {
#pragma unroll
  for (int c = 0; c < kGroup; ++c) {
    float4 quad{};
    if (c < planes) quad = *reinterpret_cast<const float4*>(tile.at(c, at.y, at.x));
    v[c][slot] = quad.x;
    v[c][slot + 1] = quad.y;
    v[c][slot + 2] = quad.z;
    v[c][slot + 3] = quad.w;
  }
}

template <int kThreads>
__device__ __forceinline__ void run_prologue(const Source& source, const Outside& outside, int group,
                                             int2 origin, QuadGrid grid, const Tile& tile) {
  const int stored = channels_in_group(source.view.format.shape.channels, group);
  const int planes = channels_in_group(source.channels, group);
#pragma unroll 1
  for (int index = threadIdx.x; index < grid.count(); index += kThreads) {
    const int2 at = grid.locate(index);
    const int x = origin.x + at.x;
    const int y = origin.y + at.y;
    float v[kGroup][4];
    read_quad(tile, at, stored, v, 0);
    execute(source.prologue, v, group, [&](int n) {
      return Position<float>{resolve(outside.border, x + n, source.width()),
                             resolve(outside.border, y, source.height())};
    });
    const bool is_filled = outside.border >= Border::zero;
#pragma unroll
    for (int c = 0; c < kGroup; ++c) {
      if (c >= planes) break;
      const auto value = [&](int n) {
        return is_filled && !source.holds(x + n, y) ? outside.fill[c] : v[c][n];
      };
      *reinterpret_cast<float4*>(tile.at(c, at.y, at.x)) = {value(0), value(1), value(2), value(3)};
    }
  }
}

}  // namespace tile_detail

// The planes that a tile needs on the way through the prologue.
inline int planes_to_load(const Source& source) {
  return channels_in_group(greater(source.channels, source.view.format.shape.channels), 0);
}

// Fills `tile` from the rectangle at `origin`, which may lie anywhere. The caller synchronises.
template <int kThreads>
__device__ __forceinline__ void load_tile(const Direct<Source>& source, const Outside& outside, int group,
                                          int2 origin, QuadGrid grid, const Tile& tile) {
  int2 low{};
  int2 high{};
  if (source.direct.has_words && origin.x % 4 == 0) {
    with_layout(source.view.format, [&](auto type, auto channels) {
      tile_detail::load_words<decltype(type), channels(), kThreads>(source, origin, grid, tile);
    });
    const RowRange rows = source.direct.rows;
    low = {clamped(-origin.x, 0, 4 * grid.across), clamped(rows.first - origin.y, 0, grid.rows)};
    high = {clamped(source.width() - origin.x, 0, 4 * grid.across),
            clamped(rows.first + rows.count - origin.y, 0, grid.rows)};
  }
  tile_detail::load_around<kThreads>(source, outside, group, origin, grid, tile, low, high);
  if (source.prologue.size == 0) return;
  __syncthreads();
  tile_detail::run_prologue<kThreads>(source, outside, group, origin, grid, tile);
}

// Stores what of `tile` falls inside the sink when placed at `origin`, a multiple of 4 across. `half` is the
// upper half of the tile: a thread takes a quad there and its twin below. The caller synchronises first.
template <int kThreads>
__device__ __forceinline__ void store_tile(const Direct<Sink>& sink, int group, int2 origin, QuadGrid half,
                                           const Tile& tile) {
  const int planes = channels_in_group(sink.channels, group);
#pragma unroll 1
  for (int index = threadIdx.x; index < half.count(); index += kThreads) {
    const int2 at = half.locate(index);
    const int x = origin.x + at.x;
    const int y = origin.y + at.y;
    if (x >= sink.width() || y >= sink.end_row()) continue;
    float v[kGroup][8];
    tile_detail::read_quad(tile, at, planes, v, 0);
    tile_detail::read_quad(tile, {at.x, at.y + half.rows}, planes, v, 4);
    const auto where = [&](int n) { return Position<float>{x + n % 4, y + n / 4 * half.rows}; };
    execute(sink.epilogue, v, group, where);

    if (sink.direct.has_words) {
      with_layout(sink.view.format, [&](auto type, auto channels) {
        using T = decltype(type);
        constexpr int kChannels = channels();
        if constexpr (std::is_same_v<T, float>) tile_detail::limit_floats<kChannels>(v, sink.quantizer);
#pragma unroll
        for (int n = 0; n < 8; n += 4) {
          if (n > 0 && where(n).y >= sink.end_row()) break;
          auto* to = reinterpret_cast<Word<T>*>(sink.direct.at(x, where(n).y));
#pragma unroll
          for (int w = 0; w < kChannels; ++w) {
            const auto sample = [&](int i) {
              return v[(4 * w + i) % kChannels][n + (4 * w + i) / kChannels];
            };
            to[w] = pack<T>({sample(0), sample(1), sample(2), sample(3)}, sink.quantizer);
          }
        }
      });
      continue;
    }
#pragma unroll 1
    for (int n = 0; n < 8; ++n) {
      if (where(n).x < sink.width() && where(n).y < sink.end_row())
        store_finished(sink, where(n).x, where(n).y, group, {{v[0][0], v[1][0], v[2][0], v[3][0]}});
      rotate_slots(v);
    }
  }
}

}  // namespace pipeline
