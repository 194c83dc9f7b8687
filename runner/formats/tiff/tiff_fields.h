#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "runner/formats/tiff/tiff_directory.h"

namespace pipeline {

// A directory entry with its values, free of any position, so that it can move to another file.
struct TiffField {
  TiffTag tag{};
  TiffType type{};
  Bytes data;                       // Little-endian.
  std::vector<TiffField> children;  // For the tags that point to an EXIF, GPS or interoperability directory.
};

using TiffFields = std::vector<TiffField>;

// Those of `tags` that `directory` has, less any that are damaged.
TiffFields read_fields(const TiffDirectory& directory, std::span<const TiffTag> tags);

TiffField number_field(TiffTag tag, TiffType type, const std::vector<std::uint64_t>& values);

// A little-endian file's first bytes.
Bytes tiff_header(bool is_big, std::uint64_t directory_offset);

// Appends the values and then the directory to `tail`, which starts at `tail_offset` in the file. Returns the
// directory's offset.
std::uint64_t append_directory(Bytes& tail, std::uint64_t tail_offset, bool is_big, TiffFields fields);

}  // namespace pipeline
