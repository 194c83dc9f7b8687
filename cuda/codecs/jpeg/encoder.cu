#include "cuda/codecs/jpeg/encode.h"
#include "cuda/codecs/jpeg/encoder.h"
#include "cuda/codecs/phases/device_queue.cuh"

namespace pipeline {

std::optional<Picture> encode_jpeg_on_device(CodecStream& stream, const std::byte* pixels,
                                             const ImageFormat& format, const JpegSettings& settings) {
  DeviceQueue queue(stream);
  return device_jpeg::encode(queue, pixels, format, settings, stream.host_pool());
}

}  // namespace pipeline
