#pragma once

#include <functional>
#include <vector>

#include "runner/formats/deflate/zlib_stream.h"
#include "runner/formats/file_io.h"
#include "runner/formats/tiff/tiff_fields.h"

// What a stack of TIFF pages shares with a single picture.
namespace pipeline {

// Throws IoError.
TiffDirectory first_directory(const InputFile& file);

// How many pictures a file holds that lists only its first; 1 for any other.
std::uint64_t pictures_behind(const TiffDirectory& first);

// The strips or tiles.
struct TiffPieces {
  std::vector<std::uint64_t> offsets;
  std::vector<std::uint64_t> sizes;
};

// Throws IoError when a part of the page, or the next page's directory, lies past the end of the file.
TiffPieces checked_pieces(const InputFile& file, const TiffDirectory& directory);

struct TiffStrips {
  std::size_t rows = 0;
  bool is_deflated = false;
  bool holds_differences = false;
  std::vector<std::uint64_t> offsets;
  std::vector<std::uint64_t> sizes;
};

struct StripCoding {
  Compression compression = Compression::none;
  bool takes_differences = false;
};

// For a page of a file with this description.
StripCoding strip_coding(const ImageFormat& format, std::string_view description, Compression compression);

// Gives `take` each strip of one page. The offsets count from `start`.
TiffStrips encode_strips(const ImageFormat& format, const std::uint8_t* samples, StripCoding coding,
                         std::uint64_t start, HostPool& pool, const std::function<void(ByteView)>& take);

// What the directories say beside where the strips are.
struct TiffPages {
  ImageFormat format;  // Of one page.
  TiffFields fields;   // For every page. They replace those of the layout.
  TiffFields first_fields;
};

// Room for either header, since which it needs shows only once the strips are written.
inline constexpr std::uint64_t kTiffHeaderBytes = 16;

// Appends the directories to the strips, and writes the header.
void finish_tiff(OutputFile& file, const TiffPages& pages, const std::vector<TiffStrips>& strips);

// The header and the only directory of a file whose plain pages follow it, as ImageJ writes past 4 GiB.
Bytes head_of_page_run(const TiffPages& pages);

}  // namespace pipeline
