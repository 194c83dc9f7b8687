#pragma once

#include "cuda/codecs/codec_stream.h"
#include "cuda/codecs/jpeg/requests.h"

namespace pipeline {

// Takes up to kMostInBatch pictures. Waits.
void encode_jpegs_on_device(CodecStream& stream, std::span<JpegEncodeRequest> requests);

}  // namespace pipeline
