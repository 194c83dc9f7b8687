#pragma once

// Device kernels work on planes of floats in shared memory. These move a rectangle between that form and an
// image, four pixels (a quad) to a thread, and run the per-pixel programs on the way.

#include <cstdint>

#include "stages/core/operands.h"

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

// Four samples of type T.
template <typename T>
using Word =
    std::conditional_t<sizeof(T) == 1, std::uint32_t, std::conditional_t<sizeof(T) == 2, uint2, float4>>;

constexpr float kTwoTo23 = 8388608.0F;

// Placing an integer in the mantissa of 2^23 avoids the conversion unit, which runs at an eighth of the rate.
template <typename T>
__device__ __forceinline__ float unpack(const Word<T>& word, int i) {
  if constexpr (std::is_same_v<T, float>) {
    return i == 0 ? word.x : (i == 1 ? word.y : (i == 2 ? word.z : word.w));
  } else if constexpr (std::is_same_v<T, Half>) {
    return __half2float(__ushort_as_half((i < 2 ? word.x : word.y) >> (i % 2 * 16)));
  } else {
    constexpr float kScale = 1.0F / kWhite<T>;
    std::uint32_t bits = 0;
    if constexpr (sizeof(T) == 1) {
      bits = __byte_perm(word, 0x4b000000, 0x7440 + i);
    } else {
      bits = __byte_perm(i < 2 ? word.x : word.y, 0x4b000000, i % 2 == 0 ? 0x7410 : 0x7432);
    }
    return fmaf(__uint_as_float(bits), kScale, -kTwoTo23 * kScale);
  }
}

template <typename T>
__device__ __forceinline__ Word<T> pack(const float (&values)[4], Quantizer quantizer) {
  std::uint32_t bits[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if constexpr (std::is_same_v<T, float>) {
      bits[i] = __float_as_uint(from_intensity<T>(values[i], quantizer));
    } else if constexpr (std::is_same_v<T, Half>) {
      bits[i] = __half_as_ushort(from_intensity<T>(values[i], quantizer));
    } else {
      bits[i] = __float_as_uint(__fadd_rd(fmaf(__saturatef(values[i]), kWhite<T>, quantizer.bias), kTwoTo23));
    }
  }
  if constexpr (sizeof(T) == 1) {
    return __byte_perm(__byte_perm(bits[0], bits[1], 0x40), __byte_perm(bits[2], bits[3], 0x40), 0x5410);
  } else if constexpr (sizeof(T) == 2) {
    return {__byte_perm(bits[0], bits[1], 0x5410), __byte_perm(bits[2], bits[3], 0x5410)};
  } else {
    return {__uint_as_float(bits[0]), __uint_as_float(bits[1]), __uint_as_float(bits[2]),
            __uint_as_float(bits[3])};
  }
}

// Whether the quads from column x on are whole, aligned words of a common layout.
__device__ __forceinline__ bool has_words(const ImageFormat& format, int x) {
  constexpr unsigned kTypes =
      1U << static_cast<int>(PixelType::uint8) | 1U << static_cast<int>(PixelType::uint16) |
      1U << static_cast<int>(PixelType::half) | 1U << static_cast<int>(PixelType::float32);
  const int channels = format.shape.channels;
  return (kTypes >> static_cast<int>(format.type) & 1) != 0 &&
         (channels == 4 || ((channels == 1 || channels == 3) && (format.shape.width | x) % 4 == 0));
}

// Calls function(T{}, channel count as a type) for a format that has_words().
template <typename Function>
__device__ __forceinline__ void with_layout(const ImageFormat& format, const Function& function) {
  const auto with_type = [&](auto type) {
    if (format.shape.channels == 3) return function(type, std::integral_constant<int, 3>());
    if (format.shape.channels == 1) return function(type, std::integral_constant<int, 1>());
    function(type, std::integral_constant<int, 4>());
  };
  if (format.type == PixelType::uint8) return with_type(std::uint8_t{});
  if (format.type == PixelType::float32) return with_type(float{});
  if (format.type == PixelType::uint16) return with_type(std::uint16_t{});
  with_type(Half{});
}

__device__ __forceinline__ bool holds_quad(const Source& source, int x, int y) {
  return x >= 0 && x + 4 <= source.width() &&
         static_cast<unsigned>(y) < static_cast<unsigned>(source.height());
}

template <typename T, int kChannels, int kThreads>
__device__ __forceinline__ void load_words(const Source& source, int2 origin, QuadGrid grid,
                                           const Tile& tile) {
  // All of a round's loads are issued before the first is used.
  constexpr int kInFlight = sizeof(T) * kChannels > 12 ? 2 : (sizeof(T) * kChannels > 6 ? 3 : 4);
#pragma unroll 1
  for (int first = threadIdx.x; first < grid.count(); first += kInFlight * kThreads) {
    Word<T> words[kInFlight][kChannels];
    int places[kInFlight];
#pragma unroll
    for (int n = 0; n < kInFlight; ++n) {
      const int2 at = grid.locate(first + n * kThreads);
      const int x = origin.x + at.x;
      const int y = origin.y + at.y;
      places[n] = at.y < grid.rows && holds_quad(source, x, y) ? at.y * tile.pitch + at.x : -1;
      if (places[n] < 0) continue;
      const auto* from =
          reinterpret_cast<const Word<T>*>(source.view.row<T>(y) + static_cast<std::size_t>(x) * kChannels);
#pragma unroll
      for (int w = 0; w < kChannels; ++w) words[n][w] = __ldg(from + w);
    }
#pragma unroll
    for (int n = 0; n < kInFlight; ++n) {
      if (places[n] < 0) continue;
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
    const bool is_filled = outside.border >= Border::zero && !holds_quad(source, x, y);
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
__device__ __forceinline__ void load_tile(const Source& source, const Outside& outside, int group,
                                          int2 origin, QuadGrid grid, const Tile& tile) {
  using namespace tile_detail;  // NOLINT(google-build-using-namespace)
  const ImageFormat& format = source.view.format;
  const bool by_words = has_words(format, origin.x);
  if (by_words) {
    with_layout(format, [&](auto type, auto channels) {
      load_words<decltype(type), channels(), kThreads>(source, origin, grid, tile);
    });
  }
  if (!by_words || !source.holds(origin.x, origin.y) ||
      !source.holds(origin.x + 4 * grid.across - 1, origin.y + grid.rows - 1)) {
    const int stored = channels_in_group(format.shape.channels, group);
#pragma unroll 1
    for (int index = threadIdx.x; index < 4 * grid.count(); index += kThreads) {
      const int2 at = grid.locate(index / 4);
      if (by_words && holds_quad(source, origin.x + at.x, origin.y + at.y)) continue;
      const int x = resolve(outside.border, origin.x + at.x + index % 4, source.width());
      const int y = resolve(outside.border, origin.y + at.y, source.height());
      const Pixel pixel = x < 0 || y < 0 ? outside.fill : load_stored(source.view, x, y, group);
#pragma unroll
      for (int c = 0; c < kGroup; ++c) {
        if (c < stored) *tile.at(c, at.y, at.x + index % 4) = pixel[c];
      }
    }
  }
  if (source.prologue.size == 0) return;
  __syncthreads();
  run_prologue<kThreads>(source, outside, group, origin, grid, tile);
}

// Stores what of `tile` falls inside the sink when placed at `origin`. The caller synchronises first.
template <int kThreads>
__device__ __forceinline__ void store_tile(const Sink& sink, int group, int2 origin, QuadGrid grid,
                                           const Tile& tile) {
  using namespace tile_detail;  // NOLINT(google-build-using-namespace)
  constexpr int kQuads = 2;
  const int planes = channels_in_group(sink.channels, group);
  const bool by_words = has_words(sink.view.format, origin.x) && sink.width() % 4 == 0;
#pragma unroll 1
  for (int first = threadIdx.x; first < grid.count(); first += kQuads * kThreads) {
    float v[kGroup][4 * kQuads];
    int2 places[kQuads];
#pragma unroll
    for (int n = 0; n < kQuads; ++n) {
      // A thread with one quad left reads it twice.
      const bool exists = first + n * kThreads < grid.count();
      const int2 at = grid.locate(exists ? first + n * kThreads : first);
      read_quad(tile, at, planes, v, 4 * n);
      places[n] = {origin.x + at.x, exists ? origin.y + at.y : sink.end_row()};
    }
    const auto where = [&](int n) {
      const int2 place = n < 4 ? places[0] : places[1];
      return Position<float>{place.x + n % 4, place.y};
    };
    execute(sink.epilogue, v, group, where);

    if (by_words) {
      with_layout(sink.view.format, [&](auto type, auto channels) {
        using T = decltype(type);
        constexpr int kChannels = channels();
#pragma unroll
        for (int n = 0; n < kQuads; ++n) {
          if (places[n].x >= sink.width() || places[n].y >= sink.end_row()) continue;
          auto* to = reinterpret_cast<Word<T>*>(sink.view.row<T>(places[n].y) +
                                                static_cast<std::size_t>(places[n].x) * kChannels);
#pragma unroll
          for (int w = 0; w < kChannels; ++w) {
            const auto sample = [&](int i) {
              return v[(4 * w + i) % kChannels][4 * n + (4 * w + i) / kChannels];
            };
            to[w] = pack<T>({sample(0), sample(1), sample(2), sample(3)}, sink.quantizer);
          }
        }
      });
      continue;
    }
#pragma unroll 1
    for (int n = 0; n < 4 * kQuads; ++n) {
      const Position<float> at = where(n);
      if (at.x < sink.width() && at.y < sink.end_row())
        store_finished(sink, at.x, at.y, group, {{v[0][0], v[1][0], v[2][0], v[3][0]}});
      rotate_slots(v);
    }
  }
}

}  // namespace pipeline
