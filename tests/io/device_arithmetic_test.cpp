// The arithmetic of the GPU's codecs, run on the CPU against the libraries that it must match.

#include <array>
#include <cstdio>
#include <vector>

// clang-format off
#include <jpeglib.h>
// clang-format on

#include "cuda/codecs/checksums.h"
#include "cuda/codecs/jpeg/color.h"
#include "runner/formats/jpeg/jpeg.h"
#include "tests/io/pictures.h"
#include "tests/support/catch.h"

namespace pipeline::test {
namespace {

constexpr std::size_t kPitch = 256;

// Y, Cb and Cr as libjpeg has them before it upsamples.
std::array<Bytes, 3> raw_planes(const Bytes& file) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct codec{};
  codec.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&codec);
  jpeg_mem_src(&codec, file.data(), file.size());
  jpeg_read_header(&codec, TRUE);
  codec.raw_data_out = TRUE;
  jpeg_start_decompress(&codec);
  std::array<Bytes, 3> planes;
  planes.fill(Bytes(kPitch * kPitch));
  for (std::size_t band = 0; codec.output_scanline < codec.output_height; ++band) {
    std::array<std::array<JSAMPROW, 16>, 3> rows{};
    for (int plane = 0; plane < 3; ++plane) {
      const std::size_t height = std::size_t{8} * codec.comp_info[plane].v_samp_factor;
      for (std::size_t y = 0; y < height; ++y) rows[plane][y] = &planes[plane][(band * height + y) * kPitch];
    }
    std::array<JSAMPARRAY, 3> image = {rows[0].data(), rows[1].data(), rows[2].data()};
    jpeg_read_raw_data(&codec, image.data(), 16);
  }
  jpeg_destroy_decompress(&codec);
  return planes;
}

}  // namespace

TEST_CASE("checksums put together from pieces equal those of the whole") {
  const Picture noise = make_picture(format_of(100003, 1, 1), Content::noise);
  const ByteView data = view_of(noise.bytes);
  std::uint32_t crc = 0;
  AdlerSums sums;
  for (std::size_t start = 0; start < data.size(); start += 256) {
    const std::size_t bytes = std::min<std::size_t>(256, data.size() - start);
    crc ^= crc_share(&data[start], bytes, data.size() - start - bytes);
    const AdlerSums share = adler_share(&data[start], bytes, data.size() - start - bytes);
    sums = {sums.plain + share.plain, sums.weighted + share.weighted};
  }
  CHECK(crc == crc32_of(data));
  // A zlib stream ends with the Adler-32 of its data.
  const HostBuffer stream = compress(data, Compression::none, pool());
  CHECK(adler_of(sums, data.size()) == load_number(view_of(stream).last(4).data(), 4, ByteOrder::big));
}

TEST_CASE("planes become exactly the pixels that libjpeg makes of them") {
  for (const Subsampling subsampling : {Subsampling{1, 1}, Subsampling{2, 1}, Subsampling{2, 2}}) {
    for (const auto& [width, height] : {std::pair(160, 128), std::pair(131, 133), std::pair(138, 142)}) {
      INFO(width << "x" << height << ", subsampling " << subsampling.x << "x" << subsampling.y);
      const ImageFormat format = format_of(width, height, 3);
      const Bytes file = encode_jpeg(make_picture(format, Content::noise), {90, subsampling}, false);
      auto [luma, blue, red] = raw_planes(file);
      const JpegPlanes planes = {luma.data(), blue.data(),  red.data(), kPitch,
                                 kPitch,      format.shape, subsampling};
      const Picture converted = allocate_picture(format, pool());
      for (int i = 0; i < width * height; ++i) {
        convert_pixel(planes, i % width, i / width, data_of(converted.bytes) + std::ptrdiff_t{3} * i);
      }
      Warnings warnings;
      CHECK(same_pixels(converted, decode_jpeg(file, format, pool(), warnings)));
    }
  }
}

}  // namespace pipeline::test
