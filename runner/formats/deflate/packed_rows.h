#pragma once

// The host's side of Encoding::row_blocks, and the rules for what goes to a device still deflated.

#include "runner/frame/buffers.h"

namespace pipeline {

// Small data does not repay the launches. Data that shrank very much is mostly long copies, which the host
// makes at the speed of memory.
bool suits_device_inflate(std::size_t packed_bytes, std::size_t data_bytes);

// Whether a device codes a picture in blocks of this many rows.
bool suits_device_blocks(const ImageFormat& format, int rows);

// One for each block, with its place in the data. Where it lies in the file is left open.
std::vector<PackedStream> streams_of(const ImageFormat& format, int rows);

// Throws IoError for a damaged stream.
Picture unpack_rows(const Picture& packed, HostPool& pool);

}  // namespace pipeline
