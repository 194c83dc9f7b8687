#pragma once

#include "runner/formats/jpeg/jpeg_headers.h"

namespace pipeline {

// Whether this is a baseline grey or YCbCr file with one scan whose codes give exactly the blocks that its
// size calls for. A hardware decoder makes up the pixels of a damaged file without a word, so it gets only
// files that pass. Walking the codes costs a fraction of decoding them.
bool is_sound_baseline_jpeg(ByteView file, const JpegHeaders& headers);

}  // namespace pipeline
