#include "runner/formats/jpeg/jpeg_segments.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/tags/edit.h"
#include "runner/formats/tags/exif.h"

namespace pipeline {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kJfifPrefix = "JFIF\0"sv;
constexpr std::string_view kExifPrefix = "Exif\0\0"sv;
constexpr std::string_view kXmpPrefix = "http://ns.adobe.com/xap/1.0/\0"sv;
constexpr std::string_view kIccPrefix = "ICC_PROFILE\0"sv;
constexpr std::string_view kPicturesPrefix = "MPF\0"sv;
constexpr std::string_view kGainMapPrefix = "urn:iso:std:iso:ts:21496";
constexpr std::string_view kPhotoshopPrefix = "Photoshop 3.0\0"sv;
constexpr std::size_t kMaxSegment = 65533;

std::optional<ByteView> after(std::string_view prefix, JpegMarker marker, const JpegSegment& segment) {
  if (segment.marker != marker || !text_of(segment.data).starts_with(prefix)) return std::nullopt;
  return segment.data.subspan(prefix.size());
}

bool is_metadata(JpegMarker marker) {
  return marker == JpegMarker::comment ||
         (static_cast<int>(marker) & 0xf0) == static_cast<int>(JpegMarker::jfif);
}

bool is_preview(ByteView segment) {
  return text_of(segment).starts_with("JFXX\0"sv) || text_of(segment).starts_with("FPXR\0"sv);
}

// `jfif` holds a version, a unit, and two densities.
std::optional<Resolution> jfif_resolution(ByteView jfif) {
  if (jfif.size() < 7) return std::nullopt;
  const double scale = jfif[2] == 2 ? 2.54 : 1;
  const Resolution resolution = {scale * static_cast<double>(load_number(&jfif[3], 2, ByteOrder::big)),
                                 scale * static_cast<double>(load_number(&jfif[5], 2, ByteOrder::big)),
                                 jfif[2] != 0, jfif[2] == 2};
  if (resolution.x == 0 || resolution.y == 0 || resolution.says_nothing()) return std::nullopt;
  return resolution;
}

void keep_segment(const JpegSegment& segment, Metadata& metadata) {
  metadata.segments.push_back(
      {{static_cast<char>(segment.marker)}, {segment.data.begin(), segment.data.end()}});
  if (is_preview(segment.data)) return;
  metadata.found.own_tags.insert(
      segment.marker == JpegMarker::comment ? "JPEG comment"
      : segment.marker == JpegMarker::photoshop
          ? "IPTC and Photoshop data"
          : fmt::format("JPEG segment APP{}", static_cast<int>(segment.marker) & 15));
}

// Just after the marker that ends the picture.
std::size_t end_of_picture(ByteView file, std::size_t at, Contents& found) {
  while ((at = text_of(file).find('\xff', at)) != std::string_view::npos && at + 1 < file.size()) {
    const std::uint8_t marker = file[++at];
    if (static_cast<JpegMarker>(marker) == JpegMarker::end_of_image) return at + 1;
    const bool has_length = marker > 1 && marker != 0xff && (marker & 0xf8) != 0xd0;
    if (!has_length || at + 3 > file.size()) continue;
    if (is_metadata(static_cast<JpegMarker>(marker)))
      found.unknown_tags.insert("JPEG segments after the first scan");
    at += 1 + load_number(&file[at + 1], 2, ByteOrder::big);
  }
  return file.size();
}

// Cameras append previews, which only repeat the picture as EXIF's thumbnail does. Returns where the pictures
// end.
std::uint64_t note_further_pictures(ByteView file, ByteView index, Contents& found) {
  constexpr std::size_t kEntryBytes = 16;  // A kind, a size, an offset, and two links.
  const Bytes block(index.begin(), index.end());
  const auto directory = TiffDirectory::first(block);
  const auto* list = directory ? directory->find(TiffTag::picture_list) : nullptr;
  const Bytes entries = list != nullptr ? directory->values(*list) : Bytes();
  std::uint64_t end = 0;
  for (std::size_t at = kEntryBytes; at + kEntryBytes <= entries.size(); at += kEntryBytes) {
    const auto number = [&](std::size_t offset) {
      return load_number(&entries[at + offset], 4, directory->order());
    };
    const std::uint64_t start = (index.data() - file.data()) + number(8);
    if (start >= file.size()) continue;  // An editor has cut it off, and left the index.
    if ((number(0) >> 16 & 0xff) != 1) found.extras.insert(Extra::further_pictures);
    end = std::max(end, start + number(4));
  }
  return end;
}

void append_jfif(Bytes& file, const Resolution& resolution) {
  const double scale =
      resolution.was_per_centimetre || std::max(resolution.x, resolution.y) > UINT16_MAX ? 2.54 : 1;
  std::array<double, 2> densities{std::round(resolution.x / scale), std::round(resolution.y / scale)};
  std::uint8_t unit = scale == 1 ? 1 : 2;
  if (!resolution.per_inch || std::ranges::min(densities) < 1 || std::ranges::max(densities) > UINT16_MAX) {
    const auto ratio = as_fraction(resolution.x / resolution.y, UINT16_MAX);
    densities = {1.0 * ratio[0], 1.0 * ratio[1]};
    unit = 0;
  }
  Bytes jfif = {1, 1, unit};
  for (const double density : densities) append_number(jfif, 2, ByteOrder::big, std::lround(density));
  append_number(jfif, 2, ByteOrder::big, 0);  // No thumbnail.
  append_jpeg_segment(file, JpegMarker::jfif, kJfifPrefix, jfif);
}

}  // namespace

void read_jpeg_segments(const JpegHeaders& headers, Metadata& metadata, Warnings& warnings) {
  std::map<int, ByteView> icc_parts;  // Each starts with its number and how many there are.
  for (const JpegSegment& segment : headers.segments) {
    const auto exif = after(kExifPrefix, JpegMarker::exif_or_xmp, segment);
    const auto xmp = after(kXmpPrefix, JpegMarker::exif_or_xmp, segment);
    if (const auto jfif = after(kJfifPrefix, JpegMarker::jfif, segment)) {
      metadata.resolution = jfif_resolution(*jfif);
    } else if (exif && metadata.exif.empty()) {
      append(metadata.exif, *exif);
    } else if (xmp && metadata.xmp.empty()) {
      metadata.xmp = text_of(*xmp);
    } else if (exif || xmp) {
      metadata.found.unknown_tags.insert(exif ? "second EXIF block" : "second XMP block");
    } else if (const auto icc = after(kIccPrefix, JpegMarker::icc_or_pictures, segment)) {
      if (icc->size() >= 2) icc_parts[icc->front()] = *icc;
    } else if (segment.marker == JpegMarker::boxes) {
      metadata.found.unknown_tags.insert(
          "content credentials or JPEG XT data");  // They depend on the pixels.
    } else if (is_metadata(segment.marker) && !after("Adobe", JpegMarker::adobe, segment) &&
               !after(kPicturesPrefix, JpegMarker::icc_or_pictures, segment) &&
               !after(kGainMapPrefix, JpegMarker::icc_or_pictures, segment)) {
      keep_segment(segment, metadata);
    }
  }
  if (!icc_parts.empty() && icc_parts.begin()->second[1] > icc_parts.size()) {
    warnings.emplace_back("the ICC profile was left out: a part of it is missing");
    icc_parts.clear();
  }
  for (const auto& [number, part] : icc_parts) append(metadata.icc, part.subspan(2));
  if (!metadata.resolution) metadata.resolution = exif_resolution(metadata.exif);
  metadata.subsampling = headers.common_subsampling();
  if (headers.components.size() == 4) metadata.found.extras.insert(Extra::color_model);
}

void note_rest_of_jpeg(ByteView file, const JpegHeaders& headers, Contents& found) {
  std::uint64_t end = end_of_picture(file, headers.scan_offset, found);
  for (const JpegSegment& segment : headers.segments) {
    if (const auto index = after(kPicturesPrefix, JpegMarker::icc_or_pictures, segment))
      end = std::max(end, note_further_pictures(file, *index, found));
  }
  if (end < file.size() && !is_padding(file.subspan(end))) found.extras.insert(Extra::trailing_data);
}

void follow_jpeg_segments(std::vector<Segment>& segments, const Edit& edit) {
  if (edit.changes_pixels())
    std::erase_if(segments, [](const Segment& segment) { return is_preview(segment.data); });
  for (Segment& segment : segments) {
    if (text_of(segment.data).starts_with(kPhotoshopPrefix))
      follow_photoshop(segment.data, kPhotoshopPrefix.size(), edit);
  }
}

void append_jpeg_segment(Bytes& file, JpegMarker marker, std::string_view prefix, ByteView data) {
  file.push_back(0xff);
  file.push_back(static_cast<std::uint8_t>(marker));
  append_number(file, 2, ByteOrder::big, 2 + prefix.size() + data.size());
  append(file, bytes_of(prefix));
  append(file, data);
}

void append_jpeg_metadata(Bytes& file, const Outgoing& outgoing) {
  const Metadata& metadata = outgoing.metadata;
  const auto fits = [&outgoing](std::string_view what, std::size_t bytes, std::size_t room) {
    if (bytes > room)
      report_losses({fmt::format("the {} is left out: it is too large for JPEG", what)}, outgoing.options,
                    outgoing.warnings);
    return bytes > 0 && bytes <= room;
  };
  append_jfif(file, metadata.resolution.value_or(Resolution{}));
  if (const Bytes exif = exif_block(outgoing);
      fits("EXIF block", exif.size(), kMaxSegment - kExifPrefix.size())) {
    append_jpeg_segment(file, JpegMarker::exif_or_xmp, kExifPrefix, exif);
  }
  if (fits("XMP block", metadata.xmp.size(), kMaxSegment - kXmpPrefix.size())) {
    append_jpeg_segment(file, JpegMarker::exif_or_xmp, kXmpPrefix, bytes_of(metadata.xmp));
  }
  constexpr std::size_t kIccPart = kMaxSegment - kIccPrefix.size() - 2;
  if (fits("ICC profile", metadata.icc.size(), 255 * kIccPart)) {
    const std::size_t parts = (metadata.icc.size() + kIccPart - 1) / kIccPart;
    for (std::size_t part = 0; part < parts; ++part) {
      const std::string prefix =
          std::string(kIccPrefix) + static_cast<char>(part + 1) + static_cast<char>(parts);
      append_jpeg_segment(file, JpegMarker::icc_or_pictures, prefix,
                          bytes_of(text_of(metadata.icc).substr(part * kIccPart, kIccPart)));
    }
  }
  for (const Segment& segment : metadata.segments) {
    append_jpeg_segment(file, static_cast<JpegMarker>(segment.type.front()), "", segment.data);
  }
}

}  // namespace pipeline
