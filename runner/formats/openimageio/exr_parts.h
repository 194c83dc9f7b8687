#pragma once

// Between the parts of an OpenEXR file and the one picture of ExrLayout.

#include "runner/formats/exr_layout.h"
#include "runner/formats/openimageio/attributes.h"

namespace pipeline {

// Reads every part's header into `layout`, and gives that of the picture. Throws IoError.
OIIO::ImageSpec merge_parts(OIIO::ImageInput& input, ExrLayout& layout);

bool mixes_integers_and_floats(const OIIO::ImageSpec& spec);

// False when the library fails. `window` is the picture's.
bool read_parts(OIIO::ImageInput& input, const PixelBox& window, ExrLayout& layout, Picture& picture,
                HostPool& pool);

// A part's samples, each in its channel's own type, from the picture's channels that start at
// `first_channel`.
HostBuffer pack_part(const OIIO::ImageSpec& part, int first_channel, const Picture& picture,
                     const Metadata& metadata, HostPool& pool);

}  // namespace pipeline
