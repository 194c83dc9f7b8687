#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "cuda/codecs/phases/phases.h"

// Bits in words, and words in memory.
namespace pipeline {

// As many as a thread moves with one instruction.
template <int kCount>
struct alignas(4 * kCount) Words {
  std::uint32_t at[kCount];
};

template <int kCount>
PIPELINE_HD Words<kCount> load_words(const void* aligned) {
#ifdef __CUDA_ARCH__
  return *static_cast<const Words<kCount>*>(aligned);
#else
  Words<kCount> words;
  std::memcpy(&words, __builtin_assume_aligned(aligned, sizeof words), sizeof words);
  return words;
#endif
}

template <int kCount>
PIPELINE_HD void store_words(void* aligned, const Words<kCount>& words) {
#ifdef __CUDA_ARCH__
  *static_cast<Words<kCount>*>(aligned) = words;
#else
  std::memcpy(__builtin_assume_aligned(aligned, sizeof words), &words, sizeof words);
#endif
}

// Byte `index` of words as they lie in memory.
PIPELINE_HD int byte_of(const std::uint32_t* words, int index) {
  return static_cast<int>(words[index / 4] >> (index % 4 * 8) & 0xff);
}

// The byte must be zero so far.
PIPELINE_HD void set_byte(std::uint32_t* words, int index, std::uint32_t value) {
  words[index / 4] |= value << (index % 4 * 8);
}

PIPELINE_HD std::uint32_t swap_bytes(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __byte_perm(word, 0, 0x0123);
#else
  return __builtin_bswap32(word);
#endif
}

// The 32 bits that begin `bit` % 32 below the top of `first`.
PIPELINE_HD std::uint32_t bits_from(std::uint32_t first, std::uint32_t second, std::uint32_t bit) {
#ifdef __CUDA_ARCH__
  return __funnelshift_l(second, first, bit);
#else
  return static_cast<std::uint32_t>((std::uint64_t{first} << 32 | second) << bit % 32 >> 32);
#endif
}

PIPELINE_HD int width_in_bits(std::uint32_t value) {
#ifdef __CUDA_ARCH__
  return 32 - __clz(static_cast<int>(value));
#else
  return static_cast<int>(std::bit_width(value));
#endif
}

PIPELINE_HD int lowest_set_bit(std::uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(bits)) - 1;
#else
  return std::countr_zero(bits);
#endif
}

template <typename T>
PIPELINE_HD constexpr T divide_up(T value, std::type_identity_t<T> step) {
  return (value + step - 1) / step;
}

}  // namespace pipeline
