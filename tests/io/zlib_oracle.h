#pragma once

#include <zlib.h>

#include <cstring>

#include "tests/io/pictures.h"
#include "tests/support/catch.h"

namespace pipeline::test {

struct ZlibSettings {
  int level = 6;
  int strategy = Z_DEFAULT_STRATEGY;
  int memory = 8;                      // Less makes shorter blocks.
  std::size_t flush_every = SIZE_MAX;  // Each flush adds an empty stored block.
};

inline Bytes by_zlib(ByteView data, const ZlibSettings& settings = {}) {
  z_stream coder{};
  REQUIRE(deflateInit2(&coder, settings.level, Z_DEFLATED, 15, settings.memory, settings.strategy) == Z_OK);
  Bytes stream(2 * data.size() + 1024);
  coder.next_out = stream.data();
  coder.avail_out = stream.size();
  while (!data.empty()) {
    coder.next_in = const_cast<std::uint8_t*>(data.data());
    coder.avail_in = std::min(data.size(), settings.flush_every);
    data = data.subspan(coder.avail_in);
    deflate(&coder, data.empty() ? Z_FINISH : Z_SYNC_FLUSH);
  }
  stream.resize(coder.total_out);
  REQUIRE(deflateEnd(&coder) == Z_OK);
  return stream;
}

inline HostBuffer buffer_of(ByteView bytes) {
  HostBuffer buffer = pool().allocate(bytes.size());
  std::ranges::copy(bytes, data_of(buffer));
  return buffer;
}

}  // namespace pipeline::test
