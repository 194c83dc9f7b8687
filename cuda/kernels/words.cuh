#pragma once

// Four pixels (a quad) of the common layouts are a few aligned words, which a thread moves whole.

#include <climits>
#include <cstdint>

#include "stages/core/operands.h"

namespace pipeline {

// Worked out on the host, so that a thread spends little on finding its pixels.
struct DirectAccess {
  std::byte* row_zero = nullptr;  // Where row 0 would be.
  unsigned row_bytes = 0;
  unsigned pixel_bytes = 0;
  RowRange rows;           // Those that lie in order from there; none for a rare type.
  bool has_words = false;  // For quads that start at a multiple of 4.

  explicit DirectAccess(const ImageView& view) {
    const auto [shape, type, alpha] = view.format;
    const bool is_common = type == PixelType::uint8 || type == PixelType::uint16 || type == PixelType::half ||
                           type == PixelType::float32;
    if (!is_common || shape.channels > kGroup || view.format.row_bytes() > INT_MAX) return;
    row_bytes = static_cast<unsigned>(view.format.row_bytes());
    pixel_bytes = shape.channels * size_of(type);
    row_zero = view.data - view.format.row_bytes() * view.rows.first;
    rows = {view.rows.first, lesser(view.rows.count, shape.height - view.rows.first)};
    has_words = shape.channels != 2 && shape.width % 4 == 0;
  }

  __device__ bool has_row(int y) const {
    return static_cast<unsigned>(y - rows.first) < static_cast<unsigned>(rows.count);
  }
  __device__ std::byte* at(unsigned x, unsigned y) const {
    const unsigned along = x * pixel_bytes;
    return row_zero + along + std::uint64_t{y} * row_bytes;
  }
};

// Kernels take these; a launch makes them from a Source and a Sink.
template <typename Operand>
struct Direct : Operand {
  DirectAccess direct;

  Direct(const Operand& operand)
      : Operand(operand), direct(operand.view) {}  // NOLINT(google-explicit-constructor)
};

// Calls function(T{}) for one of the types that DirectAccess serves.
template <typename Function>
__device__ __forceinline__ void with_common_type(PixelType type, const Function& function) {
  if (type == PixelType::uint8) return function(std::uint8_t{});
  if (type == PixelType::float32) return function(float{});
  if (type == PixelType::uint16) return function(std::uint16_t{});
  function(Half{});
}

// Calls function(T{}, channel count as a type) for a format that has words.
template <typename Function>
__device__ __forceinline__ void with_layout(const ImageFormat& format, const Function& function) {
  with_common_type(format.type, [&](auto type) {
    if (format.shape.channels == 3) return function(type, std::integral_constant<int, 3>());
    if (format.shape.channels == 1) return function(type, std::integral_constant<int, 1>());
    function(type, std::integral_constant<int, 4>());
  });
}

// Four samples of type T.
template <typename T>
using Word =
    std::conditional_t<sizeof(T) == 1, std::uint32_t, std::conditional_t<sizeof(T) == 2, uint2, float4>>;

// An integer placed in bits 0 to 23 is a tiny float in proportion to it, so one permutation takes it out of
// its word and converts it. These are the floats that stand for 1.
constexpr double kTinyByte = 0x1p-133;
constexpr double kTinyShort = 0x1p-141;

__device__ __forceinline__ float tiny_byte(std::uint32_t word, int i) {
  return __uint_as_float(__byte_perm(word, 0, 0x4044 + 0x100 * i));
}

template <typename T>
__device__ __forceinline__ float unpack(const Word<T>& word, int i) {
  if constexpr (std::is_same_v<T, float>) {
    return i == 0 ? word.x : (i == 1 ? word.y : (i == 2 ? word.z : word.w));
  } else if constexpr (std::is_same_v<T, Half>) {
    return __half2float(__ushort_as_half((i < 2 ? word.x : word.y) >> (i % 2 * 16)));
  } else {
    constexpr auto kScale =
        static_cast<float>((1.0F / kWhite<T>) / (sizeof(T) == 1 ? kTinyByte : kTinyShort));
    if constexpr (sizeof(T) == 1) {
      return tiny_byte(word, i) * kScale;
    } else {
      return __uint_as_float(__byte_perm(i < 2 ? word.x : word.y, 0, i % 2 == 0 ? 0x4104 : 0x4324)) * kScale;
    }
  }
}

// Floats must be limited() already.
template <typename T>
__device__ __forceinline__ Word<T> pack(const float (&values)[4], Quantizer quantizer) {
  std::uint32_t bits[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if constexpr (std::is_same_v<T, float>) {
      bits[i] = __float_as_uint(values[i]);
    } else if constexpr (std::is_same_v<T, Half>) {
      bits[i] = __half_as_ushort(from_intensity<T>(values[i], quantizer));
    } else {
      bits[i] = __float_as_uint(__fadd_rd(fmaf(__saturatef(values[i]), kWhite<T>, quantizer.bias), 0x1p23F));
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

}  // namespace pipeline
