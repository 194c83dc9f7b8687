#include "cuda/codecs/jpeg/decode.h"
#include "cuda/codecs/jpeg/decoder.h"
#include "cuda/codecs/phases/device_queue.cuh"

namespace pipeline {

void decode_jpegs_on_device(CodecStream& stream, std::span<JpegDecodeRequest> requests) {
  DeviceQueue queue(stream);
  device_jpeg::decode(queue, requests);
}

}  // namespace pipeline
