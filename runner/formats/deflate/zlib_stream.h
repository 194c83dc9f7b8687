#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "runner/frame/buffers.h"

namespace pipeline {

enum class Compression : std::uint8_t { none, fast, small };

HostBuffer compress(ByteView data, Compression compression, HostPool& pool);
// A whole .gz file, without a name or a time.
HostBuffer gzip(ByteView data, Compression compression, HostPool& pool);

// The fast coder sees runs but no other repeats, so artwork and text come out of it far too large, and noise
// grows a little. For a `stream` that it made elsewhere, gives what compress() would give in its place.
std::optional<HostBuffer> recompress_if_poor(ByteView stream, std::size_t data_bytes, HostPool& pool);

enum class Inflated : std::uint8_t { exactly, too_short, too_long, damaged };

// Says how the stream's data compares with the size of `data`.
Inflated inflate(ByteView stream, std::span<std::uint8_t> data);

// For data of unknown size. Gives nothing when it is damaged or longer than `max_bytes`.
std::optional<Bytes> inflate_up_to(ByteView stream, std::size_t max_bytes);

std::uint32_t crc32_of(ByteView bytes, std::uint32_t so_far = 0);

}  // namespace pipeline
