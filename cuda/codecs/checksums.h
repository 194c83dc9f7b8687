#pragma once

#include <cstddef>
#include <cstdint>

#include "stages/core/host_device.h"

// CRC-32 and Adler-32 as sums over pieces, so that each thread can take one.
namespace pipeline {

// Polynomials modulo CRC-32's, with the constant term in the highest bit.
PIPELINE_HD std::uint32_t crc_times_x(std::uint32_t value) {
  return value >> 1 ^ (-(value & 1) & 0xedb88320);
}

PIPELINE_HD std::uint32_t crc_product(std::uint32_t a, std::uint32_t b) {
  std::uint32_t product = 0;
  for (; a != 0; a <<= 1, b = crc_times_x(b)) product ^= -(a >> 31) & b;
  return product;
}

// The CRC of a whole is the exclusive or of its pieces' shares.
PIPELINE_HD std::uint32_t crc_share(const std::uint8_t* piece, std::size_t bytes, std::size_t bytes_after) {
  std::uint32_t crc = ~0U;
  for (std::size_t i = 0; i < bytes; ++i) {
    crc ^= piece[i];
    for (int bit = 0; bit < 8; ++bit) crc = crc_times_x(crc);
  }
  crc = ~crc;
  // Each byte after the piece multiplies it by x^8.
  for (std::uint32_t power = 0x00800000; bytes_after != 0;
       bytes_after >>= 1, power = crc_product(power, power)) {
    if ((bytes_after & 1) != 0) crc = crc_product(crc, power);
  }
  return crc;
}

inline constexpr std::uint32_t kAdlerModulus = 65521;

struct AdlerSums {
  std::uint64_t plain = 0;
  std::uint64_t weighted = 0;  // Each byte counts once for every byte from it to the end.
};

// The sums of a whole are the sums of its pieces' shares. A piece is at most 4 KiB.
PIPELINE_HD AdlerSums adler_share(const std::uint8_t* piece, std::size_t bytes, std::size_t bytes_after) {
  std::uint32_t plain = 0;
  std::uint32_t weighted = 0;
  for (std::size_t i = 0; i < bytes; ++i) {
    plain += piece[i];
    weighted += plain;
  }
  return {plain, weighted + plain * (bytes_after % kAdlerModulus)};
}

PIPELINE_HD std::uint32_t adler_of(const AdlerSums& sums, std::size_t bytes) {
  return static_cast<std::uint32_t>((sums.weighted + bytes) % kAdlerModulus << 16 |
                                    (sums.plain + 1) % kAdlerModulus);
}

}  // namespace pipeline
