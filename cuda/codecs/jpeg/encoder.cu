#include "cuda/codecs/jpeg/encode.h"
#include "cuda/codecs/jpeg/encoder.h"
#include "cuda/codecs/phases/device_queue.cuh"

namespace pipeline {

void encode_jpegs_on_device(CodecStream& stream, std::span<JpegEncodeRequest> requests) {
  DeviceQueue queue(stream);
  device_jpeg::encode(queue, requests, stream.host_pool());
}

}  // namespace pipeline
