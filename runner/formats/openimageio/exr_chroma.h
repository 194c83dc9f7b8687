#pragma once

#include <memory>

#include "runner/formats/decoder.h"

namespace pipeline {

// For an OpenEXR file of luminance and subsampled chroma, which OpenImageIO does not read. Null for any
// other.
std::unique_ptr<Decoder> open_luminance_chroma(const InputFile& file, const ReadOptions& options);

}  // namespace pipeline
