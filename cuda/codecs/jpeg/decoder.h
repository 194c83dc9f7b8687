#pragma once

#include "cuda/codecs/codec_stream.h"
#include "cuda/codecs/jpeg/requests.h"

namespace pipeline {

// Takes up to kMostInBatch files, of the kind that as_baseline_jpeg() does. Waits.
void decode_jpegs_on_device(CodecStream& stream, std::span<JpegDecodeRequest> requests);

}  // namespace pipeline
