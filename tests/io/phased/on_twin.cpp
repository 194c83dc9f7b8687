#include "cuda/codecs/blocks/row_block_codec.h"
#include "cuda/codecs/jpeg/decode.h"
#include "cuda/codecs/jpeg/encode.h"
#include "cuda/codecs/png/decode_png.h"
#include "tests/io/phased/under_test.h"
#include "tests/support/twin_queue.h"

namespace pipeline::test {
namespace {

// Each call has another order of threads.
TwinQueue next_queue() {
  static unsigned seed = 0;
  return TwinQueue(++seed);
}

template <typename Decode>
std::optional<Picture> decoded(const ImageFormat& format, HostPool& pool, const Decode& decode) {
  TwinQueue queue = next_queue();
  const auto pixels = queue.allocate<std::byte>(format.bytes());
  if (!decode(queue, pixels.get())) return std::nullopt;
  Picture picture = allocate_picture(format, pool);
  std::copy_n(pixels.get(), format.bytes(), picture.bytes.data());
  return picture;
}

TwinQueue::Buffer<std::byte> uploaded(TwinQueue& queue, const Picture& picture) {
  return queue.upload<std::byte>({picture.bytes.data(), picture.bytes.size()});
}

}  // namespace

std::optional<Picture> inflated(const Picture& packed, HostPool& pool) {
  return decoded(packed.format, pool, [&](TwinQueue& queue, std::byte* pixels) {
    return packed.encoding == Encoding::png_stream ? decode_png(queue, packed, pixels)
                                                   : decode_row_blocks(queue, packed, pixels);
  });
}

std::optional<Picture> deflated(const Picture& picture, const RowBlocks& blocks, HostPool& pool) {
  TwinQueue queue = next_queue();
  return encode_row_blocks(queue, uploaded(queue, picture).get(), picture.format, blocks, pool);
}

std::optional<Picture> decoded_jpeg(ByteView file, const ImageFormat& format, HostPool& pool) {
  return decoded(format, pool, [&](TwinQueue& queue, std::byte* pixels) {
    return device_jpeg::decode(queue, file, format, pixels);
  });
}

std::optional<Picture> encoded_jpeg(const Picture& picture, const JpegSettings& settings, HostPool& pool) {
  TwinQueue queue = next_queue();
  return device_jpeg::encode(queue, uploaded(queue, picture).get(), picture.format, settings, pool);
}

}  // namespace pipeline::test
