#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "runner/formats/exif.h"
#include "runner/formats/jpeg/jpeg.h"
#include "runner/formats/jpeg/jpeg_scan.h"
#include "runner/formats/openimageio/general_route.h"

namespace pipeline {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kJfifPrefix = "JFIF\0"sv;
constexpr std::string_view kExifPrefix = "Exif\0\0"sv;
constexpr std::string_view kXmpPrefix = "http://ns.adobe.com/xap/1.0/\0"sv;
constexpr std::string_view kIccPrefix = "ICC_PROFILE\0"sv;
constexpr std::string_view kPicturesPrefix = "MPF\0"sv;
constexpr std::size_t kMaxSegment = 65533;

// A device's codecs take long to start, and have limits of their own.
bool suits_device(const Shape& shape) {
  return std::min(shape.width, shape.height) >= 128 && std::max(shape.width, shape.height) <= 8192 &&
         shape.pixels() >= 1 << 18;
}

std::optional<ByteView> after(std::string_view prefix, JpegMarker marker, const JpegSegment& segment) {
  if (segment.marker != marker || !text_of(segment.data).starts_with(prefix)) return std::nullopt;
  return segment.data.subspan(prefix.size());
}

// `jfif` holds a version, a unit, and two densities.
std::optional<Resolution> jfif_resolution(ByteView jfif) {
  if (jfif.size() < 7) return std::nullopt;
  const double scale = jfif[2] == 2 ? 2.54 : 1;
  const Resolution resolution = {scale * static_cast<double>(load_number(&jfif[3], 2, ByteOrder::big)),
                                 scale * static_cast<double>(load_number(&jfif[5], 2, ByteOrder::big)),
                                 jfif[2] != 0};
  if (resolution.x == 0 || resolution.y == 0 || (!resolution.per_inch && resolution.x == resolution.y)) {
    return std::nullopt;
  }
  return resolution;
}

void read_metadata(const JpegHeaders& headers, Metadata& metadata, Extras& extras, Warnings& warnings) {
  std::map<int, ByteView> icc_parts;  // Each starts with its number and how many there are.
  for (const JpegSegment& segment : headers.segments) {
    if (const auto jfif = after(kJfifPrefix, JpegMarker::jfif, segment)) {
      metadata.resolution = jfif_resolution(*jfif);
    } else if (const auto exif = after(kExifPrefix, JpegMarker::exif_or_xmp, segment)) {
      if (metadata.exif.empty()) append(metadata.exif, *exif);
    } else if (const auto xmp = after(kXmpPrefix, JpegMarker::exif_or_xmp, segment)) {
      metadata.xmp = text_of(*xmp);
    } else if (const auto icc = after(kIccPrefix, JpegMarker::icc_or_pictures, segment)) {
      if (icc->size() >= 2) icc_parts[icc->front()] = *icc;
    } else if (after(kPicturesPrefix, JpegMarker::icc_or_pictures, segment)) {
      extras.insert(Extra::further_pictures);
    } else if (segment.marker == JpegMarker::comment || segment.marker == JpegMarker::photoshop ||
               segment.marker == JpegMarker::exif_or_xmp) {
      metadata.segments.push_back(
          {{static_cast<char>(segment.marker)}, {segment.data.begin(), segment.data.end()}});
    }
  }
  if (!icc_parts.empty() && icc_parts.begin()->second[1] > icc_parts.size()) {
    warnings.emplace_back("the ICC profile was left out: a part of it is missing");
    icc_parts.clear();
  }
  for (const auto& [number, part] : icc_parts) append(metadata.icc, part.subspan(2));
  if (!metadata.resolution) metadata.resolution = exif_resolution(metadata.exif);
  metadata.subsampling = headers.common_subsampling();
}

// OpenImageIO is not asked even for the header: it decodes a whole progressive file on opening it.
class JpegDecoder final : public Decoder {
 public:
  JpegDecoder(const InputFile& file, const ReadOptions& options) : file_(file), options_(options) {
    Bytes start;
    std::optional<JpegHeaders> headers;
    for (std::size_t bytes = 4096; !headers; bytes *= 16) {
      if (start.size() == file.size()) throw_cut_off();
      start = file.read_some(0, bytes);
      headers = read_jpeg_headers(start);
    }
    check_size(headers->width, headers->height, options);
    // Huffman coding spends at least a bit on each block; arithmetic coding has no such floor.
    const bool is_arithmetic = (static_cast<int>(headers->frame) & 8) != 0;
    if (!is_arithmetic) check_plausible(headers->width, headers->height, file, 1024);
    const std::size_t components = headers->components.size();
    if (headers->precision != 8 || components == 2 || components > 4) {
      throw IoError(fmt::format("is a JPEG with {} channels of {} bits, which is not supported", components,
                                headers->precision));
    }
    format = {{headers->width, headers->height, components == 1 ? 1 : 3}, PixelType::uint8};
    read_metadata(*headers, metadata, extras, warnings);
    orientation = exif_orientation(metadata.exif);
  }

  std::optional<Picture> read_encoded(HostPool& pool, Encoding encoding) override {
    if (encoding != Encoding::jpeg || !suits_device(format.shape)) return std::nullopt;
    HostBuffer bytes = file_.read_all(pool);
    const auto headers = read_jpeg_headers(view_of(bytes));
    if (!headers || !is_sound_baseline_jpeg(view_of(bytes), *headers)) return std::nullopt;
    // The file may have changed since it was opened.
    if (Shape{headers->width, headers->height, static_cast<int>(headers->components.size())} != format.shape)
      return std::nullopt;
    return Picture{format, encoding, std::move(bytes)};
  }

  Picture read(HostPool& pool) override {
    // On either route, since OpenImageIO does not notice damage.
    Picture picture = decode_jpeg(view_of(file_.read_all(pool)), format, pool, warnings);
    if (options_.fast_paths) return picture;
    return open_general(file_, "jpeg", options_)->read(pool);
  }

 private:
  const InputFile& file_;
  ReadOptions options_;
};

void append_segment(Bytes& file, JpegMarker marker, std::string_view prefix, ByteView data) {
  file.push_back(0xff);
  file.push_back(static_cast<std::uint8_t>(marker));
  append_number(file, 2, ByteOrder::big, 2 + prefix.size() + data.size());
  append(file, bytes_of(prefix));
  append(file, data);
}

void append_jfif(Bytes& file, const Resolution& resolution) {
  Bytes jfif = {1, 1, static_cast<std::uint8_t>(resolution.per_inch ? 1 : 0)};
  for (const double density : {resolution.x, resolution.y}) {
    append_number(jfif, 2, ByteOrder::big, std::lround(std::clamp(density, 1.0, 65535.0)));
  }
  append_number(jfif, 2, ByteOrder::big, 0);  // No thumbnail.
  append_segment(file, JpegMarker::jfif, kJfifPrefix, jfif);
}

void append_metadata(Bytes& file, const Outgoing& outgoing) {
  const Metadata& metadata = outgoing.metadata;
  const auto fits = [&outgoing](std::string_view what, std::size_t bytes, std::size_t room) {
    if (bytes > room)
      outgoing.warnings.push_back(fmt::format("the {} was left out: it is too large for JPEG", what));
    return bytes > 0 && bytes <= room;
  };
  append_jfif(file, metadata.resolution.value_or(Resolution{}));
  if (const Bytes exif = exif_block(outgoing);
      fits("EXIF block", exif.size(), kMaxSegment - kExifPrefix.size())) {
    append_segment(file, JpegMarker::exif_or_xmp, kExifPrefix, exif);
  }
  if (fits("XMP block", metadata.xmp.size(), kMaxSegment - kXmpPrefix.size())) {
    append_segment(file, JpegMarker::exif_or_xmp, kXmpPrefix, bytes_of(metadata.xmp));
  }
  constexpr std::size_t kIccPart = kMaxSegment - kIccPrefix.size() - 2;
  if (fits("ICC profile", metadata.icc.size(), 255 * kIccPart)) {
    const std::size_t parts = (metadata.icc.size() + kIccPart - 1) / kIccPart;
    for (std::size_t part = 0; part < parts; ++part) {
      const std::string prefix =
          std::string(kIccPrefix) + static_cast<char>(part + 1) + static_cast<char>(parts);
      append_segment(file, JpegMarker::icc_or_pictures, prefix,
                     bytes_of(text_of(metadata.icc).substr(part * kIccPart, kIccPart)));
    }
  }
  for (const Segment& segment : metadata.segments) {
    append_segment(file, static_cast<JpegMarker>(segment.type.front()), "", segment.data);
  }
}

}  // namespace

std::unique_ptr<Decoder> open_jpeg(const InputFile& file, const ReadOptions& options) {
  return std::make_unique<JpegDecoder>(file, options);
}

JpegSettings jpeg_settings(const Metadata* metadata, const WriteOptions& options) {
  if (metadata != nullptr && metadata->subsampling) return {options.quality, *metadata->subsampling};
  return {options.quality, options.quality > 90 ? Subsampling{1, 1} : Subsampling{2, 2}};
}

bool device_should_encode_jpeg(const ImageFormat& format) {
  return format.shape.channels == 3 && suits_device(format.shape);
}

void write_jpeg(OutputFile& file, const Outgoing& outgoing) {
  Bytes encoded;
  if (outgoing.picture.encoding == Encoding::pixels) {
    encoded = encode_jpeg(outgoing.picture, jpeg_settings(&outgoing.metadata, outgoing.options),
                          outgoing.options.compression == Compression::small);
  }
  const ByteView bare = encoded.empty() ? view_of(outgoing.picture.bytes) : ByteView(encoded);
  const auto headers = read_jpeg_headers(bare);
  if (!headers) throw IoError("the encoder made a damaged JPEG");

  Bytes head = {0xff, 0xd8};
  append_metadata(head, outgoing);
  for (const JpegSegment& segment : headers->segments) {
    if (segment.marker != JpegMarker::jfif) append_segment(head, segment.marker, "", segment.data);
  }
  file.append(head);
  file.append(bare.subspan(headers->scan_offset));
}

}  // namespace pipeline
