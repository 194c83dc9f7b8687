#include "runner/formats/png/png_chunks.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "runner/formats/deflate/zlib_stream.h"
#include "runner/formats/openimageio/general_route.h"

namespace pipeline {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kMaxProfileBytes = std::size_t{64} << 20;
// The keyword, then: not compressed, no language, no translation.
constexpr std::string_view kXmpChunkPrefix = "XML:com.adobe.xmp\0\0\0\0\0"sv;

// A lower-case first letter makes a chunk optional, and a lower-case last one lets an editor copy it unread.
bool is_carried(std::string_view type) {
  constexpr std::array kKnown = {"gAMA"sv, "cHRM"sv, "sRGB"sv, "cICP"sv, "mDCV"sv, "cLLI"sv, "tIME"sv};
  return std::ranges::find(kKnown, type) != kKnown.end() || (type[0] >= 'a' && type[3] >= 'a');
}

void read_profile(ByteView data, Metadata& metadata, Warnings& warnings) {
  // A name, a zero, and the compression method come first.
  const std::size_t start = std::min(text_of(data).find('\0'), data.size()) + 2;
  const auto profile =
      start < data.size() ? inflate_up_to(data.subspan(start), kMaxProfileBytes) : std::nullopt;
  if (profile) {
    metadata.icc = *profile;
  } else {
    warnings.emplace_back("the ICC profile was left out: it is damaged");
  }
}

void read_resolution(ByteView data, Metadata& metadata) {
  if (data.size() != 9) return;
  const bool per_metre = data[8] == 1;
  const double scale = per_metre ? kMetresPerInch : 1;
  const auto x = static_cast<double>(load_number(data.data(), 4, ByteOrder::big));
  const auto y = static_cast<double>(load_number(&data[4], 4, ByteOrder::big));
  if (x > 0 && y > 0) metadata.resolution = Resolution{x * scale, y * scale, per_metre};
}

}  // namespace

void read_png_chunk(std::string_view type, ByteView data, Metadata& metadata, Warnings& warnings) {
  if (type == "iCCP") {
    read_profile(data, metadata, warnings);
  } else if (type == "pHYs") {
    read_resolution(data, metadata);
  } else if (type == "eXIf") {
    metadata.exif.assign(data.begin(), data.end());
  } else if (type == "iTXt" && text_of(data).starts_with(kXmpChunkPrefix)) {
    metadata.xmp = text_of(data).substr(kXmpChunkPrefix.size());
  } else if (is_carried(type)) {
    metadata.segments.push_back({std::string(type), Bytes(data.begin(), data.end())});
  }
}

void append_png_chunk(Bytes& file, std::string_view type, ByteView data) {
  append_number(file, 4, ByteOrder::big, data.size());
  append(file, bytes_of(type));
  append(file, data);
  append_number(file, 4, ByteOrder::big, crc32_of(data, crc32_of(bytes_of(type))));
}

void append_png_metadata(Bytes& file, const Outgoing& outgoing) {
  const Metadata& metadata = outgoing.metadata;
  if (!metadata.icc.empty()) {
    Bytes data;
    append(data, bytes_of("ICC profile\0\0"sv));
    append(data, view_of(compress(metadata.icc, Compression::fast, outgoing.pool)));
    append_png_chunk(file, "iCCP", data);
  }
  if (const auto& resolution = metadata.resolution) {
    Bytes data;
    const double scale = resolution->per_inch ? kMetresPerInch : 1;
    append_number(data, 4, ByteOrder::big, std::llround(resolution->x / scale));
    append_number(data, 4, ByteOrder::big, std::llround(resolution->y / scale));
    data.push_back(resolution->per_inch ? 1 : 0);
    append_png_chunk(file, "pHYs", data);
  }
  if (const Bytes exif = exif_block(outgoing); !exif.empty()) append_png_chunk(file, "eXIf", exif);
  if (!metadata.xmp.empty())
    append_png_chunk(file, "iTXt", bytes_of(std::string(kXmpChunkPrefix) + metadata.xmp));
  for (const Segment& segment : metadata.segments) {
    if (segment.type != "sRGB" || metadata.icc.empty()) append_png_chunk(file, segment.type, segment.data);
  }
}

}  // namespace pipeline
