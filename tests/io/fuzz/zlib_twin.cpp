// Whatever the device's inflater takes, the host must take too, and make the same pixels of it. An input is
// an OpenEXR file, or else two bytes that choose a picture and then a raw deflate stream.

#include <libdeflate.h>

#include <cstdlib>

#include "runner/formats/deflate/packed_rows.h"
#include "runner/formats/exr/exr_blocks.h"
#include "runner/formats/png/png_rows.h"
#include "runner/formats/png/png_stream.h"
#include "tests/fuzz/fuzz.h"
#include "tests/io/phased/under_test.h"

namespace pipeline {
namespace {

HostBuffer buffer_of(ByteView bytes, HostPool& pool) {
  HostBuffer buffer = pool.allocate(bytes.size());
  std::ranges::copy(bytes, data_of(buffer));
  return buffer;
}

void compare_decoders(const Picture& packed, HostPool& pool) {
  const std::optional<Picture> by_device = test::inflated(packed, pool);
  if (!by_device) return;
  const Picture by_host = packed.encoding == Encoding::png_stream
                              ? decode_png_stream(view_of(packed.bytes), packed.format, pool)
                              : unpack_rows(packed, pool);
  require(std::ranges::equal(view_of(by_device->bytes), view_of(by_host.bytes)));
  if (packed.encoding != Encoding::row_blocks) return;
  if (const auto again = test::deflated(by_host, packed.blocks, pool))
    require(std::ranges::equal(view_of(unpack_rows(*again, pool).bytes), view_of(by_host.bytes)));
}

void try_exr(ByteView file, HostPool& pool) {
  const std::vector<std::string> names = {"R", "G", "B"};
  for (const PixelType type : {PixelType::half, PixelType::float32}) {
    const ImageFormat format = {{24, 20, 3}, type};
    if (auto blocks = find_exr_blocks(file, format, names))
      compare_decoders({.format = format,
                        .encoding = Encoding::row_blocks,
                        .bytes = buffer_of(file, pool),
                        .blocks = *blocks},
                       pool);
  }
}

// A stream that is valid gets its true length and checksum, which a fuzzer would never guess.
void try_stream(unsigned kind, unsigned width, ByteView raw, HostPool& pool) {
  static libdeflate_decompressor* const decompressor = libdeflate_alloc_decompressor();
  static Bytes data(1 << 17);
  std::size_t used = raw.size();
  std::size_t bytes = 1 + 256 * width;
  libdeflate_deflate_decompress_ex(decompressor, raw.data(), raw.size(), data.data(), data.size(), &used,
                                   &bytes);
  if (bytes == 0) return;
  Bytes stream = {0x78, 0x01};
  append(stream, raw.first(used));
  append_number(stream, 4, ByteOrder::big, libdeflate_adler32(1, data.data(), bytes));

  if (kind % 4 == 0) {
    ImageFormat format = {{static_cast<int>(1 + width), 1, static_cast<int>(1 + kind / 4 % 4)},
                          kind / 16 % 2 == 0 ? PixelType::uint8 : PixelType::uint16};
    format.shape.height = static_cast<int>(std::max<std::size_t>(bytes / filtered_bytes(format), 1));
    return compare_decoders({format, Encoding::png_stream, buffer_of(stream, pool)}, pool);
  }
  // One stream is searched for its blocks, and two are not.
  const ImageFormat format = {{static_cast<int>(bytes), kind % 4 == 1 ? 2 : 1, 1}, PixelType::uint8};
  RowBlocks blocks = {kind % 4 == 2 ? RowBlocks::Coding::plain : RowBlocks::Coding::differences,
                      1,
                      {},
                      streams_of(format, 1)};
  for (PackedStream& each : blocks.streams) each.bytes = stream.size();
  compare_decoders({.format = format,
                    .encoding = Encoding::row_blocks,
                    .bytes = buffer_of(stream, pool),
                    .blocks = blocks},
                   pool);
}

}  // namespace

void fuzz(std::string_view text) {
  HostPool pool(0);
  const ByteView input = bytes_of(text);
  if (text.starts_with("\x76\x2f\x31\x01")) return try_exr(input, pool);
  if (input.size() > 2) try_stream(input[0], input[1], input.subspan(2), pool);
}

}  // namespace pipeline
