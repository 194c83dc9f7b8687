#pragma once

#include "runner/codec/bytes.h"

// An EXIF block is edited in place, never rebuilt: maker notes hold offsets that only their maker knows.
namespace pipeline {

// 1 to 8; 1 when the block does not say.
int exif_orientation(const Bytes& exif);

// Both also remove the thumbnail, which would show the picture as it was.
void set_exif_upright(Bytes& exif, int old_orientation);
void set_exif_size(Bytes& exif, int width, int height);

}  // namespace pipeline
