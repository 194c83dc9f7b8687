#include <cstdlib>
#include <vector>

#include "runner/formats/png/png_rows.h"
#include "tests/io/pictures.h"
#include "tests/support/catch.h"

namespace pipeline::test {
namespace {

struct Kind {
  std::string extension;
  std::vector<int> channels;
  std::vector<PixelType> types;
};

void check_against_general_route(const std::string& extension, const Picture& picture,
                                 Compression compression) {
  INFO(extension << ", " << describe(picture.format) << ", compression " << static_cast<int>(compression));
  const ScratchFile file(extension);
  file.write(picture, {.compression = compression});
  CHECK(same_pixels(file.read(), picture));
  CHECK(same_pixels(file.read({.fast_paths = false}), picture));
  // OpenImageIO writes a BMP's alpha where other programs see a spare byte.
  if (extension == "bmp" && picture.format.alpha != Alpha::none) return;
  // Version 2.4 writes these with their bytes swapped; test_pixels.py holds the fast path to OpenCV instead.
  if (extension == "pnm" && picture.format.type == PixelType::uint16) return;
  file.write(picture, {.compression = compression, .fast_paths = false});
  CHECK(same_pixels(file.read(), picture));
}

}  // namespace

TEST_CASE("each fast path reads what OpenImageIO writes, and writes what it reads") {
  configure_io(1);
  using enum PixelType;
  const std::vector<Kind> kinds = {{"png", {1, 2, 3, 4}, {uint8, uint16}},
                                   {"tif", {1, 2, 3, 4}, {uint8, uint16, int16, uint32}},
                                   {"bmp", {3, 4}, {uint8}},
                                   {"pnm", {1, 3}, {uint8, uint16}},
                                   {"dpx", {1, 3, 4}, {uint8, uint16}}};
  const std::vector<std::pair<int, int>> sizes = {{1, 1}, {3, 2}, {17, 13}, {1, 300}, {20001, 1}, {164, 111}};
  unsigned seed = 0;
  for (const Kind& kind : kinds) {
    for (const int channels : kind.channels) {
      for (const PixelType type : kind.types) {
        for (const auto& [width, height] : sizes) {
          for (const Content content : {Content::noise, Content::flat, Content::photo, Content::patches}) {
            const Picture picture = make_picture(format_of(width, height, channels, type), content, ++seed);
            const Compression compression = seed % 7 < 5    ? Compression::fast
                                            : seed % 7 == 5 ? Compression::none
                                                            : Compression::small;
            check_against_general_route(kind.extension, picture, compression);
          }
        }
      }
    }
  }
}

TEST_CASE("pictures of many strips and batches cross both routes") {
  for (const char* extension : {"png", "tif", "bmp", "ppm", "dpx"}) {
    check_against_general_route(extension, make_picture(format_of(700, 601, 3), Content::photo),
                                Compression::fast);
  }
}

TEST_CASE("the fast paths read the sample files as OpenImageIO does") {
  const char* data = std::getenv("PIPELINE_TEST_DATA");
  if (data == nullptr) {
    WARN("skipped: PIPELINE_TEST_DATA is not set");
    return;
  }
  int compared = 0;
  for (const char* set : {"pngsuite", "bmpsuite", "tiff-dpx", "icc-cmyk", "orientation", "kodak", "set12"}) {
    for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::path(data) / set)) {
      const std::string extension = entry.path().extension().string();
      if (extension.empty() || !is_image_extension(extension.substr(1))) continue;
      INFO(entry.path());
      Warnings fast_warnings;
      Warnings general_warnings;
      const Picture fast = open_image(entry.path())->read(pool(), fast_warnings);
      const Picture general = open_image(entry.path(), {.fast_paths = false})->read(pool(), general_warnings);
      REQUIRE(fast.format == general.format);
      // OpenImageIO rounds CMYK down, and the fast path to the nearest.
      const int allowed = entry.path().filename() == "pil_sample_cmyk.jpg" ? 1 : 0;
      CHECK(std::ranges::equal(view_of(fast.bytes), view_of(general.bytes),
                               [allowed](int a, int b) { return std::abs(a - b) <= allowed; }));
      CHECK(fast_warnings == general_warnings);
      ++compared;
    }
  }
  CHECK(compared > 200);
}

TEST_CASE("Paeth's predictor is the one that the PNG specification defines") {
  int wrong = 0;
  for (int i = 0; i < 1 << 24; ++i) {
    const int a = i & 255;
    const int b = i >> 8 & 255;
    const int c = i >> 16;
    const int p = a + b - c;
    const int nearer = std::abs(p - b) <= std::abs(p - c) ? b : c;
    const int expected = std::abs(p - a) <= std::abs(p - nearer) ? a : nearer;
    wrong += paeth_prediction(a, b, c) == expected ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("the fast coder holds data whose Huffman tree would be too deep") {
  Bytes data;
  for (std::size_t symbol = 0, count = 1, previous = 1; symbol < 27; ++symbol) {
    data.insert(data.end(), count, static_cast<std::uint8_t>(symbol));
    previous = std::exchange(count, count + previous);
  }
  std::shuffle(data.begin(), data.end(), std::mt19937(data.size()));
  Bytes back(data.size());
  REQUIRE(inflate(view_of(compress(data, Compression::fast, pool())), back) == Inflated::exactly);
  CHECK(back == data);
}

}  // namespace pipeline::test
