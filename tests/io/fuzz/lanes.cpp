// Whatever inflate_in_lanes() takes, libdeflate must take too, and make the same data of it. An input is a
// raw deflate stream.

#include <libdeflate.h>

#include "runner/formats/deflate/lane_inflate.h"
#include "tests/fuzz/fuzz.h"

namespace pipeline {

// A stream that is valid gets its true length and checksum, which a fuzzer would never guess.
void fuzz(std::string_view text) {
  static libdeflate_decompressor* const decompressor = libdeflate_alloc_decompressor();
  static Bytes expected(1 << 18);
  std::size_t used = text.size();
  std::size_t bytes = 2 * text.size();
  const bool is_valid =
      libdeflate_deflate_decompress_ex(decompressor, text.data(), text.size(), expected.data(),
                                       expected.size(), &used, &bytes) == LIBDEFLATE_SUCCESS;
  Bytes stream = {0x78, 0x01};
  append(stream, bytes_of(text.substr(0, used)));
  append_number(stream, 4, ByteOrder::big, libdeflate_adler32(1, expected.data(), bytes));
  stream.shrink_to_fit();
  Bytes data(bytes);
  if (inflate_in_lanes(stream, data))
    require(is_valid && std::equal(data.begin(), data.end(), expected.begin()));
}

}  // namespace pipeline
