#pragma once

#include <cstddef>
#include <cstdint>

#include "runner/base/bytes.h"

// The small differences between a row in a file and a row in memory.
namespace pipeline {

// Reverses the bytes of each sample. `to` may be `from`.
void copy_swapping_bytes(const std::uint8_t* from, std::size_t bytes, int sample_bytes, std::uint8_t* to);

// Turns BGR into RGB, or BGRA into RGBA, or back. The rows must not overlap.
void copy_swapping_red_and_blue(const std::uint8_t* from, std::size_t bytes, int channels, std::uint8_t* to);

// DPX's words of three 10-bit samples and two bits of padding, from and to 16-bit samples.
void unpack_10_bits(const std::uint8_t* words, std::size_t count, ByteOrder order, std::uint16_t* samples);
void pack_10_bits(const std::uint16_t* samples, std::size_t count, ByteOrder order, std::uint8_t* words);

// TIFF's horizontal predictor, on samples of 1, 2 or 4 bytes in the machine's order.
void copy_differences(const std::uint8_t* row, std::size_t bytes, int sample_bytes, int channels,
                      std::uint8_t* to);
void sum_differences(std::uint8_t* row, std::size_t bytes, int sample_bytes, int channels);

}  // namespace pipeline
