#pragma once

#include <string>
#include <vector>

#include "runner/formats/deflate/zlib_stream.h"
#include "runner/formats/file_io.h"
#include "runner/formats/tiff/tiff_fields.h"

// What a stack of TIFF pages shares with a single picture.
namespace pipeline {

// Throws IoError.
TiffDirectory first_directory(const InputFile& file);

// The strips or tiles.
struct TiffPieces {
  std::vector<std::uint64_t> offsets;
  std::vector<std::uint64_t> sizes;
};

// Throws IoError when a part of the page, or the next page's directory, lies past the end of the file.
TiffPieces checked_pieces(const InputFile& file, const TiffDirectory& directory);

struct TiffPages {
  ImageFormat format;  // A page for each slice.
  ByteView samples;
  TiffFields fields;        // For every page. They replace those of the layout.
  std::string description;  // For the first.
};

void write_tiff_pages(OutputFile& file, const TiffPages& pages, Compression compression, HostPool& pool);

}  // namespace pipeline
