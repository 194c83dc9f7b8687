#pragma once

#include <optional>

#include "runner/formats/metadata.h"

// An EXIF block is edited in place, never rebuilt: maker notes hold offsets that only their maker knows.
namespace pipeline {

// 1 to 8; 1 when the block does not say.
int exif_orientation(const Bytes& exif);

std::optional<Resolution> exif_resolution(const Bytes& exif);

// A TIFF file has no block, but holds the same fields among its own. Empty when there are none.
Bytes exif_from_tiff(const TiffDirectory& directory);
TiffFields exif_fields(const Bytes& exif);

// Both also remove the thumbnail, which would show the picture as it was.
void set_exif_upright(Bytes& exif, int old_orientation);
void set_exif_size(Bytes& exif, int width, int height);

}  // namespace pipeline
