#include "runner/formats/row_edits.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "runner/formats/vector_clones.h"
#include "stages/core/host_device.h"

namespace pipeline {
namespace {

template <typename T>
PIPELINE_HD T load(const std::uint8_t* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

template <typename T>
PIPELINE_HD void store(std::uint8_t* at, T value) {
  std::memcpy(at, &value, sizeof value);
}

template <typename T>
PIPELINE_HD void differences_of(const std::uint8_t* row, std::size_t bytes, std::size_t pixel,
                                std::uint8_t* to) {
  std::memcpy(to, row, pixel);
  for (std::size_t i = pixel; i < bytes; i += sizeof(T))
    store<T>(to + i, load<T>(row + i) - load<T>(row + i - pixel));
}

// A channel at a time, so that the running sum stays in a register.
template <typename T>
void sums_of(std::uint8_t* row, std::size_t bytes, std::size_t pixel) {
  for (std::size_t first = 0; first < pixel; first += sizeof(T)) {
    T sum = 0;
    for (std::size_t i = first; i < bytes; i += pixel) {
      sum += load<T>(row + i);
      store(row + i, sum);
    }
  }
}

}  // namespace

PIPELINE_CODEC_CLONES void copy_swapping_bytes(const std::uint8_t* from, std::size_t bytes, int sample_bytes,
                                               std::uint8_t* to) {
  if (sample_bytes == 2) {
    for (std::size_t i = 0; i < bytes; i += 2)
      store(to + i, __builtin_bswap16(load<std::uint16_t>(from + i)));
  } else if (sample_bytes == 4) {
    for (std::size_t i = 0; i < bytes; i += 4)
      store(to + i, __builtin_bswap32(load<std::uint32_t>(from + i)));
  } else if (sample_bytes == 8) {
    for (std::size_t i = 0; i < bytes; i += 8)
      store(to + i, __builtin_bswap64(load<std::uint64_t>(from + i)));
  } else if (to != from) {
    std::memcpy(to, from, bytes);
  }
}

PIPELINE_CODEC_CLONES void copy_swapping_red_and_blue(const std::uint8_t* from, std::size_t bytes,
                                                      int channels, std::uint8_t* to) {
  using Vector = std::uint8_t __attribute__((vector_size(16)));
  std::size_t i = 0;
  if (channels == 3) {
    for (; i + sizeof(Vector) <= bytes; i += 15) {
      const auto v = load<Vector>(from + i);
      store(to + i, __builtin_shufflevector(v, v, 2, 1, 0, 5, 4, 3, 8, 7, 6, 11, 10, 9, 14, 13, 12, 15));
    }
  } else {
    for (; i + sizeof(Vector) <= bytes; i += 16) {
      const auto v = load<Vector>(from + i);
      store(to + i, __builtin_shufflevector(v, v, 2, 1, 0, 3, 6, 5, 4, 7, 10, 9, 8, 11, 14, 13, 12, 15));
    }
  }
  for (; i < bytes; i += channels) {
    std::memcpy(to + i, from + i, channels);
    std::swap(to[i], to[i + 2]);
  }
}

PIPELINE_CODEC_CLONES void unpack_10_bits(const std::uint8_t* words, std::size_t count, ByteOrder order,
                                          std::uint16_t* samples) {
  for (std::size_t i = 0; i < count; ++i) {
    auto word = load<std::uint32_t>(words + 4 * i);
    if (order == ByteOrder::big) word = __builtin_bswap32(word);
    for (int k = 0; k < 3; ++k) {
      const std::uint32_t value = word >> (22 - 10 * k) & 1023;
      samples[3 * i + k] = value << 6 | value >> 4;
    }
  }
}

PIPELINE_CODEC_CLONES void pack_10_bits(const std::uint16_t* samples, std::size_t count, ByteOrder order,
                                        std::uint8_t* words) {
  for (std::size_t i = 0; i < count; ++i) {
    std::uint32_t word = 0;
    for (int k = 0; k < 3; ++k) word |= (samples[3 * i + k] * 1023U + 32767) / 65535 << (22 - 10 * k);
    store(words + 4 * i, order == ByteOrder::big ? __builtin_bswap32(word) : word);
  }
}

PIPELINE_CODEC_CLONES void copy_differences(const std::uint8_t* row, std::size_t bytes, int sample_bytes,
                                            int channels, std::uint8_t* to) {
  const std::size_t pixel = static_cast<std::size_t>(sample_bytes) * channels;
  if (sample_bytes == 1) differences_of<std::uint8_t>(row, bytes, pixel, to);
  if (sample_bytes == 2) differences_of<std::uint16_t>(row, bytes, pixel, to);
  if (sample_bytes == 4) differences_of<std::uint32_t>(row, bytes, pixel, to);
}

void sum_differences(std::uint8_t* row, std::size_t bytes, int sample_bytes, int channels) {
  const std::size_t pixel = static_cast<std::size_t>(sample_bytes) * channels;
  if (sample_bytes == 1) sums_of<std::uint8_t>(row, bytes, pixel);
  if (sample_bytes == 2) sums_of<std::uint16_t>(row, bytes, pixel);
  if (sample_bytes == 4) sums_of<std::uint32_t>(row, bytes, pixel);
}

}  // namespace pipeline
