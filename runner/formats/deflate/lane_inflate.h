#pragma once

#include <span>

#include "runner/base/bytes.h"

namespace pipeline {

// Inflates a zlib stream that is nearly all literals, as a filtered photograph's is. Returns whether it
// filled `data` exactly and the checksum held. Any other stream is libdeflate's to judge.
bool inflate_in_lanes(ByteView stream, std::span<std::uint8_t> data);

}  // namespace pipeline
