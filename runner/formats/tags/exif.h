#pragma once

#include <optional>
#include <span>

#include "runner/formats/metadata.h"

// An EXIF block is edited in place, never rebuilt: maker notes hold offsets that only their maker knows.
namespace pipeline {

// From a chunk, in which some writers repeat JPEG's prefix.
Bytes exif_without_prefix(ByteView chunk);

// 1 to 8; 1 when the block does not say.
int exif_orientation(const Bytes& exif);
void set_exif_upright(Bytes& exif);
// Where the upright picture lies in the one that is stored with this orientation.
PixelMap upright_map(int orientation, const Shape& upright);

std::optional<Resolution> tiff_resolution(const TiffDirectory& directory);
std::optional<Resolution> exif_resolution(const Bytes& exif);

// A TIFF file has no block, but holds the same fields among its own.
std::span<const TiffTag> exif_tags_in_tiff();
// Empty when there are no fields.
Bytes exif_from_fields(TiffFields fields);
TiffFields exif_fields(const Bytes& exif);
// Removes a maker note that counts its offsets from the start of the block. Returns whether there was one.
bool remove_unmovable_maker_note(TiffFields& fields);

}  // namespace pipeline
