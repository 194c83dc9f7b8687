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

std::optional<Picture> downloaded(bool is_decoded, const std::byte* pixels, const ImageFormat& format,
                                  HostPool& pool) {
  if (!is_decoded) return std::nullopt;
  Picture picture = allocate_picture(format, pool);
  std::copy_n(pixels, format.bytes(), picture.bytes.data());
  return picture;
}

TwinQueue::Buffer<std::byte> uploaded(TwinQueue& queue, const std::byte* pixels, const ImageFormat& format) {
  return queue.upload<std::byte>({pixels, format.bytes()});
}

}  // namespace

std::optional<Picture> inflated(const Picture& packed, HostPool& pool) {
  TwinQueue queue = next_queue();
  const auto pixels = queue.allocate<std::byte>(packed.format.bytes());
  const bool is_decoded = packed.encoding == Encoding::png_stream
                              ? decode_png(queue, packed, pixels.get())
                              : decode_row_blocks(queue, packed, pixels.get());
  return downloaded(is_decoded, pixels.get(), packed.format, pool);
}

std::optional<Picture> deflated(const Picture& picture, const RowBlocks& blocks, HostPool& pool) {
  TwinQueue queue = next_queue();
  return encode_row_blocks(queue, uploaded(queue, picture.bytes.data(), picture.format).get(), picture.format,
                           blocks, pool);
}

std::vector<std::optional<Picture>> decoded_jpegs(std::vector<JpegDecodeRequest> requests, HostPool& pool) {
  TwinQueue queue = next_queue();
  std::vector<TwinQueue::Buffer<std::byte>> memory;
  for (JpegDecodeRequest& request : requests)
    request.pixels = memory.emplace_back(queue.allocate<std::byte>(request.format.bytes())).get();
  device_jpeg::decode(queue, requests);
  std::vector<std::optional<Picture>> pictures;
  for (const JpegDecodeRequest& request : requests)
    pictures.push_back(downloaded(request.is_decoded, request.pixels, request.format, pool));
  return pictures;
}

void encode_jpegs(std::span<JpegEncodeRequest> requests, HostPool& pool) {
  TwinQueue queue = next_queue();
  std::vector<TwinQueue::Buffer<std::byte>> memory;
  for (JpegEncodeRequest& request : requests)
    request.pixels = memory.emplace_back(uploaded(queue, request.pixels, request.format)).get();
  device_jpeg::encode(queue, requests, pool);
}

}  // namespace pipeline::test
