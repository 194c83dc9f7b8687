// Our Huffman decoder against libjpeg's own.

#include <cstdio>
#include <cstdlib>
#include <tuple>

// clang-format off
#include <jpeglib.h>
// clang-format on

#include "runner/formats/jpeg/jpeg.h"
#include "runner/formats/jpeg/jpeg_huffman.h"
#include "tests/io/pictures.h"
#include "tests/support/catch.h"

namespace pipeline::test {
namespace {

struct Coding {
  int quality = 90;
  Subsampling subsampling = {2, 2};
  bool fits_codes = false;
  int restart_interval = 0;
  bool progressive = false;
};

Bytes jpeg_of(const Picture& picture, const Coding& coding) {
  const Shape& shape = picture.format.shape;
  jpeg_error_mgr errors{};
  jpeg_compress_struct codec{};
  codec.err = jpeg_std_error(&errors);
  jpeg_create_compress(&codec);
  Bytes file(4096 + 8 * shape.samples() + 4096 * shape.channels);
  unsigned char* start = file.data();
  std::size_t size = file.size();
  jpeg_mem_dest(&codec, &start, &size);
  codec.image_width = shape.width;
  codec.image_height = shape.height;
  codec.input_components = shape.channels;
  codec.in_color_space = shape.channels == 1 ? JCS_GRAYSCALE : (shape.channels == 3 ? JCS_RGB : JCS_CMYK);
  jpeg_set_defaults(&codec);
  jpeg_set_quality(&codec, coding.quality, TRUE);
  codec.comp_info[0].h_samp_factor = coding.subsampling.x;
  codec.comp_info[0].v_samp_factor = coding.subsampling.y;
  codec.optimize_coding = coding.fits_codes ? TRUE : FALSE;
  codec.restart_interval = coding.restart_interval;
  if (coding.progressive) jpeg_simple_progression(&codec);
  jpeg_start_compress(&codec, TRUE);
  for (int y = 0; y < shape.height; ++y) {
    JSAMPROW row = data_of(picture.bytes) + y * picture.format.row_bytes();
    jpeg_write_scanlines(&codec, &row, 1);
  }
  jpeg_finish_compress(&codec);
  jpeg_destroy_compress(&codec);
  return {start, start + size};
}

// The pixels, the warnings and the error.
std::tuple<Bytes, Warnings, std::string> outcome(const Bytes& file, const ImageFormat& format,
                                                 bool fast_huffman) {
  Warnings warnings;
  try {
    const Picture picture = decode_jpeg(file, format, pool(), warnings, fast_huffman);
    const ByteView pixels = view_of(picture.bytes);
    return {Bytes(pixels.begin(), pixels.end()), warnings, ""};
  } catch (const IoError& error) {
    return {{}, {}, error.what()};
  }
}

// decode_jpeg() would hide a decoder that gave up on every file.
bool is_taken_to_the_end(const Bytes& file) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct codec{};
  codec.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&codec);
  jpeg_mem_src(&codec, file.data(), file.size());
  jpeg_read_header(&codec, TRUE);
  jpeg_start_decompress(&codec);
  const bool suits = FastHuffman::suits(codec);
  if (suits) {
    const FastHuffman huffman(codec);
    Bytes row(std::size_t{4} * codec.output_width);
    for (JSAMPROW into = row.data(); codec.output_scanline < codec.output_height;)
      jpeg_read_scanlines(&codec, &into, 1);
  }
  jpeg_destroy_decompress(&codec);
  return suits;
}

Coding random_coding(std::mt19937& random) {
  const auto one_of = [&](auto... values) { return std::array{values...}[random() % sizeof...(values)]; };
  return {
      one_of(3, 50, 90, 100),
      one_of(Subsampling{1, 1}, Subsampling{2, 1}, Subsampling{2, 2}, Subsampling{1, 2}, Subsampling{4, 1}),
      one_of(false, true), one_of(0, 0, 1, 7), one_of(false, false, false, false, true)};
}

}  // namespace

TEST_CASE("our Huffman decoder gives libjpeg's pixels") {
  std::mt19937 random(3);
  for (unsigned trial = 0; trial < 400; ++trial) {
    INFO("trial " << trial);
    const auto side = [&] { return static_cast<int>(1 + random() % 90); };
    const ImageFormat format = {{side(), side(), std::array{1, 3, 3, 4}[random() % 4]}, PixelType::uint8};
    const Coding coding = random_coding(random);
    const Bytes file = jpeg_of(make_picture(format, static_cast<Content>(trial % 4), trial), coding);
    CHECK(is_taken_to_the_end(file) == !coding.progressive);
    const auto expected = outcome(file, format, false);
    REQUIRE(std::get<Bytes>(expected).size() == format.bytes());
    CHECK((outcome(file, format, true) == expected));
  }
}

TEST_CASE("a damaged or padded JPEG gets libjpeg's own verdict") {
  std::mt19937 random(4);
  const ImageFormat format = format_of(67, 43, 3);
  for (unsigned trial = 0; trial < 3000; ++trial) {
    INFO("trial " << trial);
    Bytes file = jpeg_of(make_picture(format, Content::patches, trial), random_coding(random));
    const auto at = file.begin() + static_cast<std::ptrdiff_t>(random() % (file.size() - 2));
    if (trial % 5 < 2) *at ^= 1 + random() % 255;
    if (trial % 5 == 2) file.erase(at, trial % 2 == 0 ? at + 1 : file.end());
    if (trial % 5 == 3) file.insert(at, trial % 2 == 0 ? 0xff : 0);
    if (trial % 5 == 4) file.insert(file.end() - 2, 1 + trial % 23, trial % 2 == 0 ? 0xff : 0);
    CHECK((outcome(file, format, true) == outcome(file, format, false)));
  }
}

}  // namespace pipeline::test
