// libwebp is called directly: OpenImageIO multiplies WebP's colour by alpha on reading, on writing divides it
// by another rule, and passes over the metadata.

#include <webp/decode.h>
#include <webp/encode.h>

#include <algorithm>

#include "runner/formats/openimageio/general_route.h"
#include "runner/formats/tags/exif.h"

namespace pipeline {
namespace {

constexpr std::size_t kFileHead = 12;  // "RIFF", a length and "WEBP".
constexpr std::size_t kRiffChunkHead = 8;

class WebpDecoder final : public Decoder {
 public:
  WebpDecoder(const InputFile& file, const ReadOptions& options) : file_(file) {
    const Bytes head = file.read_some(0, 64);
    const std::uint64_t end = kRiffChunkHead + load_number(&head[4], 4, ByteOrder::little);
    if (end > file.size()) throw_cut_off();
    WebPBitstreamFeatures features{};
    if (WebPGetFeatures(head.data(), head.size(), &features) != VP8_STATUS_OK)
      throw IoError("damaged WebP: its header makes no sense");
    if (features.has_animation != 0) throw_animated();
    check_size(features.width, features.height, options);
    bool has_alpha = features.has_alpha != 0;

    for (std::uint64_t at = kFileHead; at + kRiffChunkHead <= end;) {
      const Bytes chunk = file.read_some(at, kRiffChunkHead);
      const std::uint64_t bytes = load_number(&chunk[4], 4, ByteOrder::little);
      if (at + kRiffChunkHead + bytes > end) throw IoError("damaged WebP: a chunk reaches past its end");
      const std::string_view type = text_of(chunk).substr(0, 4);
      has_alpha |= type == "ALPH";
      read_chunk(type, at + kRiffChunkHead, bytes);
      at += kRiffChunkHead + bytes + bytes % 2;
    }
    note_trailing_data(file, end, metadata.found);
    format = {{features.width, features.height, has_alpha ? 4 : 3},
              PixelType::uint8,
              has_alpha ? Alpha::straight : Alpha::none};
    orientation = exif_orientation(metadata.exif);
    metadata.resolution = exif_resolution(metadata.exif);
  }

  Picture read(HostPool& pool) override {
    const HostBuffer bytes = file_.read_all(pool);
    Picture picture = allocate_picture(format, pool);
    const auto decode = format.shape.channels == 4 ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
    if (decode(data_of(bytes), bytes.size(), data_of(picture.bytes), format.bytes(),
               static_cast<int>(format.row_bytes())) == nullptr) {
      throw IoError("damaged WebP: its pixel data does not decode");
    }
    return picture;
  }

 private:
  void read_chunk(std::string_view type, std::uint64_t start, std::size_t bytes) {
    if (type == "ICCP") {
      metadata.icc = file_.read_some(start, bytes);
    } else if (type == "EXIF") {
      metadata.exif = exif_without_prefix(file_.read_some(start, bytes));
    } else if (type == "XMP ") {
      metadata.xmp = text_of(file_.read_some(start, bytes));
    } else if (type == "VP8L") {
      metadata.is_lossless = true;
    } else if (type != "VP8X" && type != "VP8 " && type != "ALPH") {
      metadata.found.unknown_tags.insert("WebP chunk " + std::string(type));
    }
  }

  const InputFile& file_;
};

// A whole file without metadata.
Bytes encode(const Outgoing& outgoing) {
  const ImageFormat& format = outgoing.picture.format;
  WebPConfig config;
  WebPPicture picture;
  if (WebPConfigPreset(&config, WEBP_PRESET_DEFAULT, static_cast<float>(outgoing.options.quality)) == 0 ||
      WebPPictureInit(&picture) == 0) {
    throw IoError("cannot write: libwebp is of another version than the one built against");
  }
  if (outgoing.metadata.is_lossless) {
    WebPConfigLosslessPreset(&config, outgoing.options.compression == Compression::small ? 6 : 1);
    config.exact = 1;  // Also the colour under transparent pixels.
    picture.use_argb = 1;
  }
  WebPMemoryWriter writer;
  WebPMemoryWriterInit(&writer);
  const std::unique_ptr<WebPMemoryWriter, decltype(&WebPMemoryWriterClear)> owner(&writer,
                                                                                  WebPMemoryWriterClear);
  picture.width = format.shape.width;
  picture.height = format.shape.height;
  picture.writer = WebPMemoryWrite;
  picture.custom_ptr = &writer;
  const auto import = format.shape.channels == 4 ? WebPPictureImportRGBA : WebPPictureImportRGB;
  const bool done =
      import(&picture, data_of(outgoing.picture.bytes), static_cast<int>(format.row_bytes())) != 0 &&
      WebPEncode(&config, &picture) != 0;
  WebPPictureFree(&picture);
  if (!done) throw IoError("cannot write: the picture is too large for the WebP encoder");
  return {writer.mem, writer.mem + writer.size};
}

void append_chunk(Bytes& file, std::string_view type, ByteView data) {
  if (data.empty()) return;
  append(file, bytes_of(type));
  append_number(file, 4, ByteOrder::little, data.size());
  append(file, data);
  file.resize(file.size() + data.size() % 2);
}

Bytes with_metadata(const Bytes& bare, const Bytes& icc, const Bytes& exif, const std::string& xmp) {
  WebPBitstreamFeatures features{};
  WebPGetFeatures(bare.data(), bare.size(), &features);
  Bytes extension;
  append_number(extension, 4, ByteOrder::little,
                (icc.empty() ? 0 : 32) | (features.has_alpha == 0 ? 0 : 16) | (exif.empty() ? 0 : 8) |
                    (xmp.empty() ? 0 : 4));
  append_number(extension, 3, ByteOrder::little, features.width - 1);
  append_number(extension, 3, ByteOrder::little, features.height - 1);

  ByteView pixels = ByteView(bare).subspan(kFileHead);
  if (text_of(pixels).starts_with("VP8X")) pixels = pixels.subspan(kRiffChunkHead + extension.size());
  Bytes file(bare.data(), bare.data() + kFileHead);
  append_chunk(file, "VP8X", extension);
  append_chunk(file, "ICCP", icc);
  append(file, pixels);
  append_chunk(file, "EXIF", exif);
  append_chunk(file, "XMP ", bytes_of(xmp));
  store_number(&file[4], 4, ByteOrder::little, file.size() - kRiffChunkHead);
  return file;
}

}  // namespace

std::unique_ptr<Decoder> open_webp(const InputFile& file, const ReadOptions& options) {
  return std::make_unique<WebpDecoder>(file, options);
}

void write_webp(OutputFile& file, const Outgoing& outgoing) {
  const Metadata& metadata = outgoing.metadata;
  const Bytes bare = encode(outgoing);
  const Bytes exif = exif_block(outgoing);
  const bool is_bare = metadata.icc.empty() && exif.empty() && metadata.xmp.empty();
  file.append(is_bare ? bare : with_metadata(bare, metadata.icc, exif, metadata.xmp));
}

}  // namespace pipeline
