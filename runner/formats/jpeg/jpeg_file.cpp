#include <fmt/format.h>

#include <algorithm>

#include "runner/formats/jpeg/jpeg.h"
#include "runner/formats/jpeg/jpeg_baseline.h"
#include "runner/formats/jpeg/jpeg_segments.h"
#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/tags/exif.h"
#include "stages/profiles/standards.h"

namespace pipeline {
namespace {

// The host codes a smaller picture in less time than it takes to ask a device.
bool suits_device(const Shape& shape) { return shape.pixels() >= 1 << 15; }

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
    if ((static_cast<int>(headers->frame) & 4) != 0)
      throw IoError("is a hierarchical JPEG, which is not supported; save it as an ordinary one");
    format = {{headers->width, headers->height, components == 1 ? 1 : 3}, PixelType::uint8};
    read_jpeg_segments(*headers, metadata, warnings);
    if (components == 4 && options.keeps_color_model) {
      format.shape.channels = 4;
      metadata.color.space = kCmyk;
      metadata.found.extras.erase(Extra::color_model);
    }
    orientation = exif_orientation(metadata.exif);
  }

  std::optional<Picture> read_encoded(HostPool& pool, Encoding encoding) override {
    if (encoding != Encoding::jpeg || !suits_device(format.shape) || format.shape.channels == 4)
      return std::nullopt;
    HostBuffer bytes = file_.read_all(pool);
    const auto headers = read_jpeg_headers(view_of(bytes));
    if (!headers || !as_baseline_jpeg(*headers)) return std::nullopt;
    // The file may have changed since it was opened.
    if (Shape{headers->width, headers->height, static_cast<int>(headers->components.size())} != format.shape)
      return std::nullopt;
    note_rest_of_jpeg(view_of(bytes), *headers, metadata.found);
    return Picture{format, encoding, std::move(bytes)};
  }

  Picture read(HostPool& pool) override {
    // On either route, since OpenImageIO does not notice damage.
    const HostBuffer bytes = file_.read_all(pool);
    Picture picture = decode_jpeg(view_of(bytes), format, pool, warnings);
    if (const auto headers = read_jpeg_headers(view_of(bytes)))
      note_rest_of_jpeg(view_of(bytes), *headers, metadata.found);
    if (options_.fast_paths) return picture;
    return open_general(file_, "jpeg", options_)->read(pool);
  }

 private:
  const InputFile& file_;
  ReadOptions options_;
};

}  // namespace

std::unique_ptr<Decoder> open_jpeg(const InputFile& file, const ReadOptions& options) {
  return std::make_unique<JpegDecoder>(file, options);
}

JpegSettings jpeg_settings(const Metadata* metadata, const WriteOptions& options) {
  if (metadata != nullptr && metadata->subsampling) return {options.quality, *metadata->subsampling};
  return {options.quality, options.quality > 90 ? Subsampling{1, 1} : Subsampling{2, 2}};
}

bool device_should_encode_jpeg(const ImageFormat& format) {
  return format.shape.channels <= 3 && suits_device(format.shape);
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
  append_jpeg_metadata(head, outgoing);
  for (const JpegSegment& segment : headers->segments) {
    if (segment.marker != JpegMarker::jfif) append_jpeg_segment(head, segment.marker, "", segment.data);
  }
  file.append(head);
  file.append(bare.subspan(headers->scan_offset));
}

}  // namespace pipeline
