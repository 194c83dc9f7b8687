#pragma once

#include <cstring>

#include "runner/base/bytes.h"
#include "stages/core/host_device.h"

// The bits of a JPEG's scan.
namespace pipeline {

// Copies `rest` to `codes` without the zero that follows each 0xff, up to the next marker, and returns that
// marker, or 0 at the end of the file.
inline int take_codes(ByteView& rest, Bytes& codes) {
  codes.clear();
  while (rest.size() >= 2) {
    const auto* found = static_cast<const std::uint8_t*>(std::memchr(rest.data(), 0xff, rest.size() - 1));
    if (found == nullptr) break;
    codes.insert(codes.end(), rest.data(), found[1] == 0 ? found + 1 : found);
    rest = rest.subspan(found + 2 - rest.data());
    if (found[1] != 0) return found[1];
  }
  return 0;
}

// At least 57 bits from `bit` on, at the top of a word.
PIPELINE_HD std::uint64_t window_at(const std::uint8_t* codes, std::size_t bit) {
  std::uint64_t word = 0;
  std::memcpy(&word, codes + bit / 8, sizeof word);
  return __builtin_bswap64(word) << bit % 8;
}

}  // namespace pipeline
