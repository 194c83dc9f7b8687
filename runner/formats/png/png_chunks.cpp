#include "runner/formats/png/png_chunks.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "runner/base/text.h"
#include "runner/formats/deflate/zlib_stream.h"
#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/tags/edit.h"
#include "runner/formats/tags/exif.h"

namespace pipeline {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kMaxInflatedBytes = std::size_t{64} << 20;
constexpr std::string_view kXmpKeyword = "XML:com.adobe.xmp";
constexpr std::string_view kXmpInJpeg = "http://ns.adobe.com/xap/1.0/\0"sv;

bool is_one_of(std::string_view type, std::initializer_list<std::string_view> types) {
  return std::ranges::find(types, type) != types.end();
}

bool is_text(std::string_view type) { return is_one_of(type, {"tEXt", "zTXt", "iTXt"}); }
std::string_view keyword_of(ByteView chunk) { return text_of(chunk).substr(0, text_of(chunk).find('\0')); }

// Nothing when it is damaged.
std::optional<Bytes> text_in(std::string_view type, ByteView data) {
  std::size_t start = keyword_of(data).size() + 1;
  if (start >= data.size()) return std::nullopt;
  const bool is_compressed = type == "zTXt" || (type == "iTXt" && data[start] != 0);
  if (type != "tEXt") start += type == "zTXt" ? 1 : 2;
  // A language and a translated keyword.
  for (int i = 0; type == "iTXt" && i < 2; ++i)
    start = std::min(text_of(data).find('\0', start), data.size()) + 1;
  if (start > data.size()) return std::nullopt;
  const ByteView text = data.subspan(start);
  return is_compressed ? inflate_up_to(text, kMaxInflatedBytes) : Bytes(text.begin(), text.end());
}

// ImageMagick and GIMP store EXIF and XMP as text: a line with a name, one with a length, and hexadecimal.
Bytes from_raw_profile(const Bytes& text) {
  const auto lines = split(trim(text_of(text)), '\n');
  Bytes bytes;
  for (const std::string_view line : std::span(lines).subspan(std::min<std::size_t>(2, lines.size()))) {
    for (std::size_t at = 0; at + 2 <= line.size(); at += 2) {
      if (std::from_chars(&line[at], &line[at] + 2, bytes.emplace_back(), 16).ec != std::errc()) return {};
    }
  }
  return bytes;
}

// False for ordinary text.
bool read_tags_in_text(std::string_view type, ByteView data, Metadata& metadata) {
  const std::string_view keyword = keyword_of(data);
  const bool is_raw =
      is_one_of(keyword, {"Raw profile type exif", "Raw profile type APP1", "Raw profile type xmp"});
  const auto text = is_raw || keyword == kXmpKeyword ? text_in(type, data) : std::nullopt;
  if (!text) return false;
  const Bytes block = is_raw ? exif_without_prefix(from_raw_profile(*text)) : *text;
  if (is_raw && TiffDirectory::first(block)) {
    if (metadata.exif.empty()) metadata.exif = block;
    return true;
  }
  std::string_view xmp = text_of(block);
  if (xmp.starts_with(kXmpInJpeg)) xmp.remove_prefix(kXmpInJpeg.size());
  if (!metadata.xmp.empty() || xmp.find('<') == std::string_view::npos) return false;
  metadata.xmp = xmp;
  return true;
}

void read_profile(ByteView data, Metadata& metadata, Warnings& warnings) {
  if (auto profile = text_in("zTXt", data)) {  // It is laid out like compressed text.
    metadata.icc = std::move(*profile);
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

// Every format is taken for sRGB, so chunks that say no more are not missed elsewhere.
bool says_more_than_srgb(std::string_view type, ByteView data) {
  const auto is_near = [&](std::size_t index, std::int64_t usual) {
    return 4 * index + 4 <= data.size() &&
           std::abs(static_cast<std::int64_t>(load_number(&data[4 * index], 4, ByteOrder::big)) - usual) <
               500;
  };
  if (type == "gAMA") return !is_near(0, 45455);
  if (type == "cHRM") return !(is_near(0, 31270) && is_near(2, 64000) && is_near(4, 30000));
  return type != "sRGB";
}

bool is_color_chunk(std::string_view type) {
  return is_one_of(type, {"gAMA", "cHRM", "sRGB", "cICP", "mDCV", "cLLI"});
}

void keep_chunk(std::string_view type, ByteView data, Metadata& metadata) {
  metadata.segments.push_back({std::string(type), Bytes(data.begin(), data.end())});
  std::set<std::string>& names = metadata.found.own_tags;
  if (type == "cICP" && data.size() == 4) {
    metadata.color_codes = ColorCodes{data[0], data[1]};
  } else if (is_color_chunk(type)) {
    if (says_more_than_srgb(type, data)) names.insert("PNG colour chunks");
  } else if (!is_one_of(type, {"tIME", "bKGD"})) {
    names.insert(is_text(type) ? "PNG text" : fmt::format("PNG chunk {}", type));
  }
}

// A unit, then a pixel's width and height as text.
void follow_scale(Bytes& chunk, const Edit& edit) {
  const auto sides = split(text_of(chunk).substr(chunk.empty() ? 0 : 1), '\0');
  if (sides.size() != 2) return;
  const PixelMap::Point size = edit.map.pixel_size(
      {parse_number<double>(sides[0]).value_or(1), parse_number<double>(sides[1]).value_or(1)});
  chunk.resize(1);
  append(chunk, bytes_of(fmt::format("{}{}{}", size.x, '\0', size.y)));
}

// ImageMagick repeats EXIF's tags as text.
bool tells_geometry(const Segment& chunk) {
  if (!is_text(chunk.type)) return is_one_of(chunk.type, {"oFFs", "vpAg", "caNv", "orNT"});
  const std::string_view keyword = keyword_of(chunk.data);
  return keyword.starts_with("exif:") &&
         std::ranges::any_of(
             std::array{"Dimension", "Width", "Length", "Resolution", "Orientation", "Subject"},
             [&](const char* word) { return keyword.find(word) != std::string_view::npos; });
}

void append_resolution(Bytes& file, const Resolution& resolution) {
  std::array<double, 2> densities{std::round(resolution.x / kMetresPerInch),
                                  std::round(resolution.y / kMetresPerInch)};
  const bool per_metre =
      resolution.per_inch && std::ranges::min(densities) >= 1 && std::ranges::max(densities) <= INT32_MAX;
  if (!per_metre) {
    const auto ratio = as_fraction(resolution.x / resolution.y, UINT16_MAX);
    densities = {1.0 * ratio[0], 1.0 * ratio[1]};
  }
  Bytes data;
  for (const double density : densities) append_number(data, 4, ByteOrder::big, std::llround(density));
  data.push_back(per_metre ? 1 : 0);
  append_png_chunk(file, "pHYs", data);
}

}  // namespace

void read_png_chunk(std::string_view type, ByteView data, Metadata& metadata, Warnings& warnings) {
  // They describe how the samples were encoded.
  if (is_one_of(type, {"PLTE", "tRNS", "sBIT", "hIST", "sPLT", "iDOT"})) return;
  if (is_text(type) && read_tags_in_text(type, data, metadata)) return;
  if (type == "iCCP") {
    read_profile(data, metadata, warnings);
  } else if (type == "pHYs") {
    read_resolution(data, metadata);
  } else if (type == "eXIf") {
    metadata.exif = exif_without_prefix(data);
  } else if (is_color_chunk(type) || is_one_of(type, {"tIME", "bKGD", "sCAL", "pCAL"}) ||
             (type[0] >= 'a' && type[3] >= 'a')) {
    // A lower-case first letter makes a chunk optional, and a lower-case last one lets an editor copy it.
    keep_chunk(type, data, metadata);
  } else {
    metadata.found.unknown_tags.insert(fmt::format("PNG chunk {}", type));
  }
}

void follow_png_chunks(std::vector<Segment>& chunks, const Edit& edit) {
  std::erase_if(chunks, [&](const Segment& chunk) {
    if (chunk.type == "pCAL" && edit.changes_samples()) {
      edit.lost.emplace_back("PNG calibration of values");
      return true;
    }
    return (edit.changes_color_space && is_color_chunk(chunk.type)) ||
           (edit.moves && tells_geometry(chunk)) || (chunk.type == "bKGD" && edit.changes_samples());
  });
  for (Segment& chunk : chunks) {
    if (edit.moves && chunk.type == "sCAL") follow_scale(chunk.data, edit);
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
  const bool has_own_codes = std::ranges::count(metadata.segments, "cICP", &Segment::type) > 0;
  if (const auto& codes = metadata.color_codes; codes && codes != ColorCodes() && !has_own_codes) {
    // RGB, in the full range.
    append_png_chunk(
        file, "cICP",
        Bytes{static_cast<std::uint8_t>(codes->primaries), static_cast<std::uint8_t>(codes->transfer), 0, 1});
  }
  if (metadata.resolution) append_resolution(file, *metadata.resolution);
  if (const Bytes exif = exif_block(outgoing); !exif.empty()) append_png_chunk(file, "eXIf", exif);
  if (!metadata.xmp.empty()) {
    // After the keyword: not compressed, no language, no translation.
    append_png_chunk(file, "iTXt", bytes_of(std::string(kXmpKeyword) + std::string(5, '\0') + metadata.xmp));
  }
  for (const Segment& segment : metadata.segments) {
    if (segment.type != "sRGB" || metadata.icc.empty()) append_png_chunk(file, segment.type, segment.data);
  }
}

}  // namespace pipeline
