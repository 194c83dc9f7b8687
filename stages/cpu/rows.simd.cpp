// The part of load_row and store_row that lies inside the image.

#ifdef __F16C__
#include <immintrin.h>
#endif

#include "stages/cpu/simd.h"

namespace pipeline {
namespace {

constexpr int kChunk = 64;  // Pixels; their interleaved floats stay in the first-level cache.

template <typename T>
void to_floats(const T* __restrict from, float* __restrict to, int count) {
  int i = 0;
#ifdef __F16C__
  if constexpr (std::is_same_v<T, Half>) {
    for (; i + 8 <= count; i += 8) {
      _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i))));
    }
  }
#endif
  for (; i < count; ++i) to[i] = to_intensity(from[i]);
}

template <typename T>
PIPELINE_HD IntVec levels_of(Vec intensities, Quantizer quantizer) {
  return convert<IntVec>(clamped(intensities, 0.0F, 1.0F) * float{kWhite<T>} + quantizer.bias);
}

template <typename T>
void from_floats(float* __restrict from, T* __restrict to, int count, Quantizer quantizer) {
  // Written on vectors, since the compiler keeps float comparisons as branches.
  if constexpr (std::is_same_v<T, std::uint8_t> || std::is_same_v<T, std::uint16_t>) {
    alignas(64) std::int32_t levels[kChunk * kGroup];
    for (int i = 0; i < count; i += kLanes) {
      const IntVec level = levels_of<T>(load(from + i), quantizer);
      __builtin_memcpy(levels + i, &level, sizeof level);
    }
    for (int i = 0; i < count; ++i) to[i] = static_cast<T>(levels[i]);
    return;
  }
  int i = 0;
  if constexpr (std::is_same_v<T, float>) {
    for (; i + kLanes <= count; i += kLanes)
      store_lanes(to + i, limited(load(from + i), FLT_MAX, quantizer.keep_non_finite));
  }
#ifdef __F16C__
  if constexpr (std::is_same_v<T, Half>) {
    for (; i + 8 <= count; i += 8) {
      using Eight = float __attribute__((vector_size(32)));
      const Eight values =
          limited(load_lanes<Eight>(from + i), kLargestFinite<Half>, quantizer.keep_non_finite);
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to + i),
                       _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
    }
  }
#endif
  for (; i < count; ++i) to[i] = from_intensity<T>(from[i], quantizer);
}

void split(const float* __restrict from, int channels, float* __restrict planes, std::ptrdiff_t pitch,
           int count) {
  with_channel_count(channels, [&]<int kChannels>() PIPELINE_INLINE {
#pragma GCC ivdep
    for (int i = 0; i < count; ++i) {
      for (int c = 0; c < kChannels; ++c) planes[c * pitch + i] = from[i * kChannels + c];
    }
  });
}

void interleave(const float* __restrict planes, std::ptrdiff_t pitch, float* __restrict to, int channels,
                int count) {
  with_channel_count(channels, [&]<int kChannels>() PIPELINE_INLINE {
    for (int i = 0; i < count; ++i) {
      for (int c = 0; c < kChannels; ++c) to[i * kChannels + c] = planes[c * pitch + i];
    }
  });
}

// 8-bit colour goes between pixels and planes as one 32-bit word for each pixel, which takes far fewer
// shuffles than floats do. SSE2 cannot shuffle bytes.
using Words = BitsOf<Vec>;
using ByteVec = std::uint8_t __attribute__((vector_size(sizeof(Vec))));
constexpr bool kShufflesBytes = kIsa != Isa::baseline;

// In two steps, since bytes move cheaply only within 16: first words, then bytes.
template <std::size_t... kWord, std::size_t... kByte>
PIPELINE_HD Words spread_triples(Words packed, std::index_sequence<kWord...> /*words*/,
                                 std::index_sequence<kByte...> /*bytes*/) {
  const auto bytes = same_bits<ByteVec>(__builtin_shufflevector(packed, packed, (kWord - kWord / 4)...));
  return same_bits<Words>(__builtin_shufflevector(bytes, bytes, (kByte - kByte % 16 / 4)...));
}

template <std::size_t... kWord, std::size_t... kByte>
PIPELINE_HD Words pack_triples(Words spread, std::index_sequence<kWord...> /*words*/,
                               std::index_sequence<kByte...> /*bytes*/) {
  const auto bytes = same_bits<ByteVec>(spread);
  const auto words = same_bits<Words>(
      __builtin_shufflevector(bytes, bytes, (kByte % 16 < 12 ? kByte + kByte % 16 / 3 : kByte)...));
  return __builtin_shufflevector(words, words, ((kWord + kWord / 3) % kLanes)...);
}

// Calls move(first pixel, bytes) for each whole vector of pixels, and returns how many pixels those hold. A
// move of a full vector's bytes is the fastest, and does no harm while it stays within the `count` pixels.
template <int kChannels, typename Move>
PIPELINE_HD int each_vector_of_bytes(int count, const Move& move) {
  int i = 0;
  for (; (count - i) * kChannels >= int{sizeof(Words)}; i += kLanes) move(i, sizeof(Words));
  if (count - i < kLanes) return i;
  move(i, std::size_t{kChannels} * kLanes);
  return i + kLanes;
}

template <int kChannels>
int split_bytes(const std::uint8_t* from, float* planes, std::ptrdiff_t pitch, int count) {
  return each_vector_of_bytes<kChannels>(count, [&](int i, std::size_t bytes) PIPELINE_INLINE {
    Words words{};
    __builtin_memcpy(&words, from + i * kChannels, bytes);
    if constexpr (kChannels == 3)
      words =
          spread_triples(words, std::make_index_sequence<kLanes>(), std::make_index_sequence<sizeof words>());
    for (int c = 0; c < kChannels; ++c) {
      const auto levels = same_bits<IntVec>(words >> 8 * c & 0xff);
      store_lanes(planes + c * pitch + i, convert<Vec>(levels) * to_intensity(std::uint8_t{1}));
    }
  });
}

template <int kChannels>
int interleave_bytes(const float* planes, std::ptrdiff_t pitch, std::uint8_t* to, int count,
                     Quantizer quantizer) {
  return each_vector_of_bytes<kChannels>(count, [&](int i, std::size_t bytes) PIPELINE_INLINE {
    Words words{};
    for (int c = 0; c < kChannels; ++c)
      words |= same_bits<Words>(levels_of<std::uint8_t>(load(planes + c * pitch + i), quantizer)) << 8 * c;
    if constexpr (kChannels == 3)
      words =
          pack_triples(words, std::make_index_sequence<kLanes>(), std::make_index_sequence<sizeof words>());
    __builtin_memcpy(to + i * kChannels, &words, bytes);
  });
}

// A strip's rows are too short and too far apart for the processor to guess the next.
template <typename T>
PIPELINE_HD void prefetch_below(const T* pixels, int count, const ImageView& view) {
  const char* below = reinterpret_cast<const char*>(pixels) + view.format.row_bytes();
  for (std::size_t at = 0; at < sizeof(T) * count * view.format.shape.channels; at += 64)
    __builtin_prefetch(below + at, 0, 2);
}

void run_program(const PixelProgram& program, const PlanarRow& row) {
  constexpr int kBatch = kRowSlack / kMostLanes;
  if (program.size == 0) return;
  for (int i = 0; i < row.count; i += kBatch * kLanes) {
    Vec v[kGroup][kBatch];
    for (int c = 0; c < kGroup; ++c) __builtin_memcpy(v[c], row.data + c * row.pitch + i, sizeof v[c]);
    execute(program, v, row.group, [&](int n) PIPELINE_INLINE {
      return Position<Vec>{lane_numbers() + (row.x + i + n * kLanes), row.y};
    });
    for (int c = 0; c < kGroup; ++c) __builtin_memcpy(row.data + c * row.pitch + i, v[c], sizeof v[c]);
  }
}

// Calls visit(interleaved index, planar index) for a group of an image with more channels than that.
template <typename Visit>
PIPELINE_HD void each_of_group(const PlanarRow& row, int channels, const Visit& visit) {
  for (int c = 0; c < channels_in_group(channels, row.group); ++c) {
    for (int i = 0; i < row.count; ++i) {
      visit(static_cast<std::ptrdiff_t>(i) * channels + row.group * kGroup + c, c * row.pitch + i);
    }
  }
}

}  // namespace

template <>
void simd_kernel<kIsa>(const PixelProgram& program, const PlanarRow& row) {
  run_program(program, row);
}

template <>
void simd_kernel<kIsa>(const Source& source, const PlanarRow& row) {
  const int channels = source.view.format.shape.channels;
  with_sample_type(source.view.format.type, [&](auto type) PIPELINE_INLINE {
    using T = decltype(type);
    const T* from = source.view.row<T>(row.y) + static_cast<std::size_t>(row.x) * channels;
    if (channels > kGroup) {
      each_of_group(row, channels, [&](auto stored, auto planar) PIPELINE_INLINE {
        row.data[planar] = to_intensity(from[stored]);
      });
      return;
    }
    int i = 0;
    if constexpr (kShufflesBytes && std::is_same_v<T, std::uint8_t>) {
      if (channels >= 3) {
        prefetch_below(from, row.count, source.view);
        i = (channels == 3 ? split_bytes<3> : split_bytes<4>)(from, row.data, row.pitch, row.count);
      }
    }
    for (; i < row.count; i += kChunk) {
      const int count = lesser(row.count - i, int{kChunk});
      const T* chunk = from + i * channels;
      prefetch_below(chunk, count, source.view);
      if constexpr (std::is_same_v<T, float>) {
        split(chunk, channels, row.data + i, row.pitch, count);
      } else {
        alignas(64) float floats[kChunk * kGroup];
        to_floats(chunk, floats, count * channels);
        split(floats, channels, row.data + i, row.pitch, count);
      }
    }
  });
  run_program(source.prologue, row);
}

template <>
void simd_kernel<kIsa>(const Sink& sink, const PlanarRow& row) {
  run_program(sink.epilogue, row);
  const int channels = sink.view.format.shape.channels;
  with_sample_type(sink.view.format.type, [&](auto type) PIPELINE_INLINE {
    using T = decltype(type);
    T* to = sink.view.row<T>(row.y) + static_cast<std::size_t>(row.x) * channels;
    if (channels > kGroup) {
      return each_of_group(row, channels, [&](auto stored, auto planar) PIPELINE_INLINE {
        to[stored] = from_intensity<T>(row.data[planar], sink.quantizer);
      });
    }
    int i = 0;
    if constexpr (kShufflesBytes && std::is_same_v<T, std::uint8_t>) {
      if (channels >= 3) {
        prefetch_below(to, row.count, sink.view);
        i = (channels == 3 ? interleave_bytes<3> : interleave_bytes<4>)(row.data, row.pitch, to, row.count,
                                                                        sink.quantizer);
      }
    }
    for (; i < row.count; i += kChunk) {
      alignas(64) float floats[kChunk * kGroup];
      const int count = lesser(row.count - i, int{kChunk});
      prefetch_below(to + i * channels, count, sink.view);
      interleave(row.data + i, row.pitch, floats, channels, round_up(count, kLanes));
      from_floats(floats, to + i * channels, count * channels, sink.quantizer);
    }
  });
}

}  // namespace pipeline
