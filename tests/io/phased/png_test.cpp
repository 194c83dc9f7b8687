#include "runner/formats/device_forms.h"
#include "tests/io/phased/under_test.h"
#include "tests/io/zlib_oracle.h"

namespace pipeline::test {
namespace {

// As the PNG specification words it.
int prediction(int filter, int left, int up, int corner) {
  const int gradient = left + up - corner;
  const int to_left = std::abs(gradient - left);
  const int to_up = std::abs(gradient - up);
  const int to_corner = std::abs(gradient - corner);
  const int paeth = to_left <= to_up && to_left <= to_corner ? left : (to_up <= to_corner ? up : corner);
  const int predictions[] = {0, left, up, (left + up) / 2, paeth, 0};
  return predictions[filter];
}

template <typename Choose>
Picture as_png_stream(const Picture& picture, Choose filter_of_row) {
  const ImageFormat& format = picture.format;
  const auto row_bytes = static_cast<int>(format.row_bytes());
  const int pixel = row_bytes / format.shape.width;
  const auto byte_at = [&](int y, int at) {
    return y < 0 || at < 0 ? 0 : data_of(picture.bytes)[y * row_bytes + (at ^ (size_of(format.type) - 1))];
  };
  Bytes filtered;
  for (int y = 0; y < format.shape.height; ++y) {
    const int filter = filter_of_row(y);
    filtered.push_back(filter);
    for (int at = 0; at < row_bytes; ++at)
      filtered.push_back(byte_at(y, at) - prediction(filter, byte_at(y, at - pixel), byte_at(y - 1, at),
                                                     byte_at(y - 1, at - pixel)));
  }
  return {format, Encoding::png_stream, buffer_of(by_zlib(filtered, {1}))};
}

}  // namespace

TEST_CASE("the device undoes PNG's filters at every depth and across its tiles") {
  std::mt19937 random(1);
  for (const auto& [width, height] : {std::pair(1, 1), {1, 130}, {200, 1}, {64, 64}, {65, 129}, {131, 200}}) {
    for (int channels = 1; channels <= 4; ++channels) {
      for (const PixelType type : {PixelType::uint8, PixelType::uint16}) {
        const Picture picture = make_picture(format_of(width, height, channels, type), Content::patches);
        INFO(describe(picture.format));
        const bool is_all_paeth = random() % 3 == 0;
        const auto result =
            inflated(as_png_stream(picture, [&](int) { return is_all_paeth ? 4 : random() % 5; }), pool());
        REQUIRE(result);
        CHECK(same_pixels(*result, picture));
      }
    }
  }
}

TEST_CASE("a PNG with a filter that does not exist is left to the host, which names the damage") {
  const Picture picture = make_picture(format_of(70, 70, 3), Content::photo);
  Picture packed = as_png_stream(picture, [](int y) { return y == 69 ? 5 : 1; });
  CHECK(!inflated(packed, pool()));
  CHECK_THROWS_AS(decode_on_host(packed, pool()), IoError);
}

TEST_CASE("a PNG file reaches the device deflated, and the host can decode it too") {
  const Picture picture = make_picture(format_of(640, 400, 3), Content::photo);
  const ScratchFile file("png");
  file.write(picture, {.fast_paths = false});
  Picture packed = file.read({.accepted = {Encoding::png_stream}});
  REQUIRE(packed.encoding == Encoding::png_stream);
  CHECK(same_pixels(inflated(packed, pool()).value(), picture));
  decode_on_host(packed, pool());
  CHECK(same_pixels(packed, picture));
}

}  // namespace pipeline::test
