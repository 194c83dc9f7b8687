#include "cuda/codecs/blocks/row_block_codec.h"
#include "cuda/codecs/phases/device_queue.cuh"
#include "cuda/codecs/png/decode_png.h"
#include "cuda/codecs/zlib_codecs.h"

namespace pipeline {

bool inflate_on_device(CodecStream& stream, const Picture& picture, std::byte* pixels) {
  DeviceQueue queue(stream);
  return picture.encoding == Encoding::png_stream ? decode_png(queue, picture, pixels)
                                                  : decode_row_blocks(queue, picture, pixels);
}

std::optional<Picture> deflate_on_device(CodecStream& stream, const std::byte* pixels,
                                         const ImageFormat& format, const RowBlocks& blocks) {
  DeviceQueue queue(stream);
  return encode_row_blocks(queue, pixels, format, blocks, stream.host_pool());
}

}  // namespace pipeline
