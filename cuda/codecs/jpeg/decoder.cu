#include "cuda/codecs/jpeg/decode.h"
#include "cuda/codecs/jpeg/decoder.h"
#include "cuda/codecs/phases/device_queue.cuh"

namespace pipeline {

bool decode_jpeg_on_device(CodecStream& stream, ByteView file, const ImageFormat& format, std::byte* pixels) {
  DeviceQueue queue(stream);
  return device_jpeg::decode(queue, file, format, pixels);
}

}  // namespace pipeline
