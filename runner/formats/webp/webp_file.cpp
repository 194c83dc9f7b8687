// libwebp is called directly: OpenImageIO multiplies WebP's colour by alpha on reading, and on writing
// divides it by another rule.

#include <webp/decode.h>
#include <webp/encode.h>

#include "runner/formats/openimageio/general_route.h"

namespace pipeline {
namespace {

class WebpDecoder final : public Decoder {
 public:
  WebpDecoder(const InputFile& file, const ReadOptions& options) : file_(file) {
    const Bytes head = file.read_some(0, 64);
    if (8 + load_number(&head[4], 4, ByteOrder::little) > file.size()) throw_cut_off();
    const auto general = open_general(file, "webp", options);
    format = general->format;
    if (format.shape.channels == 4) format.alpha = Alpha::straight;
    orientation = general->orientation;
    metadata = general->metadata;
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
  const InputFile& file_;
};

}  // namespace

std::unique_ptr<Decoder> open_webp(const InputFile& file, const ReadOptions& options) {
  return std::make_unique<WebpDecoder>(file, options);
}

void write_webp(OutputFile& file, const Outgoing& outgoing) {
  const ImageFormat& format = outgoing.picture.format;
  const auto encode = format.shape.channels == 4 ? WebPEncodeRGBA : WebPEncodeRGB;
  std::uint8_t* encoded = nullptr;
  const std::size_t bytes =
      encode(data_of(outgoing.picture.bytes), format.shape.width, format.shape.height,
             static_cast<int>(format.row_bytes()), static_cast<float>(outgoing.options.quality), &encoded);
  const std::unique_ptr<std::uint8_t, decltype(&WebPFree)> owner(encoded, WebPFree);
  if (bytes == 0) throw IoError("cannot write: the picture is too large for the WebP encoder");
  file.append({encoded, bytes});
}

}  // namespace pipeline
