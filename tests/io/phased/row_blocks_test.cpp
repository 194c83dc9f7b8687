#include <bit>
#include <cmath>

#include "runner/formats/deflate/packed_rows.h"
#include "runner/formats/device_forms.h"
#include "runner/formats/metadata.h"
#include "stages/core/sample.h"
#include "tests/io/phased/under_test.h"
#include "tests/io/zlib_oracle.h"

// The oracles are OpenEXR and libtiff, through `fast_paths = false`.
namespace pipeline::test {
namespace {

const ReadOptions kForDevice = {.finite_only = true, .accepted = {Encoding::row_blocks}};

// Waves with grain, beside a flat band. Floats are finite, and have the precision of halves.
Picture make_scene(int width, int height, int channels, PixelType type, std::string_view extension) {
  Picture picture = allocate_picture(
      storage_for(format_of(width, height, channels, type), nullptr, {.extension = std::string(extension)}),
      pool());
  std::mt19937 random(width);
  for (std::size_t i = 0; i < picture.format.shape.samples(); ++i) {
    const auto x = static_cast<double>(i / channels % width);
    const double value = x > 0.8 * width ? 0.25
                                         : 0.5 + 0.4 * std::sin(x / 40 + static_cast<double>(i % channels)) +
                                               random() % 64 / 1024.0;
    const auto put = [&](auto sample) {
      std::memcpy(picture.bytes.data() + i * sizeof sample, &sample, sizeof sample);
    };
    const Half half = from_intensity<Half>(static_cast<float>(value), {});
    if (type == PixelType::half) put(half);
    if (type == PixelType::float32) put(static_cast<float>(half));
    if (type == PixelType::uint8) put(static_cast<std::uint8_t>(255 * value));
    if (type == PixelType::uint16) put(static_cast<std::uint16_t>(65535 * value));
    if (type == PixelType::uint32) put(static_cast<std::uint32_t>(1e6 * value));
  }
  return picture;
}

template <typename Visit>
void for_each_kind(const Visit& visit) {
  using enum PixelType;
  const std::tuple<const char*, PixelType, int> kinds[] = {
      {"exr", half, 1},    {"exr", half, 3},    {"exr", half, 4},  {"exr", half, 6},
      {"exr", float32, 2}, {"exr", float32, 3}, {"tif", uint8, 3}, {"tif", uint16, 1},
      {"tif", uint16, 4},  {"tif", uint32, 3},  {"tif", half, 3},  {"tif", float32, 2}};
  for (const auto& [extension, type, channels] : kinds) {
    const Picture picture = make_scene(1101, 800 / channels / size_of(type) | 1, channels, type, extension);
    INFO(extension << ", " << describe(picture.format));
    visit(picture, extension);
  }
}

Picture packed_for(const Picture& picture, const Metadata* metadata, const WriteOptions& options) {
  const EncodeRequest request = encode_request(picture.format, metadata, options);
  REQUIRE(request.encoding == Encoding::row_blocks);
  return deflated(picture, request.blocks, pool()).value();
}

}  // namespace

TEST_CASE("the device and the host inflate the blocks that OpenEXR and libtiff write") {
  for_each_kind([](const Picture& picture, const std::string& extension) {
    for (const char* method : {"zip", "zips"}) {
      const ScratchFile file(extension);
      // Our own TIFF writer is tried in the second turn. OpenImageIO gives floats a predictor of their own.
      const bool by_library = method == std::string_view("zip") && is_integer(picture.format.type);
      file.write(picture, {.exr_compression = method, .fast_paths = !by_library});
      Picture packed = file.read(kForDevice);
      REQUIRE(packed.encoding == Encoding::row_blocks);
      const Picture expected = file.read({.fast_paths = false});
      CHECK(same_pixels(inflated(packed, pool()).value(), expected));
      CHECK(decode_on_host(packed, pool()).empty());
      CHECK(same_pixels(packed, expected));
    }
  });
}

TEST_CASE("OpenEXR and libtiff read the blocks that the device deflates") {
  for_each_kind([](const Picture& picture, const std::string& extension) {
    if (extension == "exr" && (picture.format.type != PixelType::half || picture.format.shape.channels > 4))
      return;
    const Picture packed = packed_for(picture, nullptr, {.extension = extension});
    const ScratchFile by_device(extension);
    const ScratchFile by_host(extension);
    by_device.write(packed);
    by_host.write(picture);
    CHECK(same_pixels(by_device.read({.fast_paths = false}), by_host.read({.fast_paths = false})));
    CHECK(by_device.bytes().size() < by_host.bytes().size() * 1.05);
    // They were not made again, and the order of the threads does not show in them.
    const Picture again = packed_for(picture, nullptr, {.extension = extension});
    CHECK(
        text_of(by_device.bytes()).find(text_of(view_of(again.bytes).first(again.blocks.streams[0].bytes))) !=
        std::string::npos);
    CHECK(same_pixels(inflated(again, pool()).value(), picture));
  });
}

TEST_CASE(
    "an OpenEXR file has the same header whoever deflates it, and blocks of another order are made again") {
  const Picture picture = make_scene(500, 100, 5, PixelType::half, "exr");
  const Metadata metadata = {.format = "openexr",
                             .image = picture.format,
                             .data_window = {-7, 12, 500, 100},
                             .display_window = {1, 2, 480, 300},
                             .channel_names = {"R", "G", "B", "A", "Z"}};
  const WriteOptions options = {.extension = "exr"};
  const auto file_of = [&](const Picture& written) {
    const ScratchFile file("exr");
    Warnings warnings;
    write_image(file.path(), written, &metadata, options, pool(), warnings);
    CHECK(std::ranges::equal(view_of(file.read({.fast_paths = false}).bytes), view_of(picture.bytes)));
    return file.bytes();
  };
  const Bytes by_host = file_of(picture);
  const Bytes by_device = file_of(packed_for(picture, &metadata, options));
  CHECK((by_device != by_host));
  const std::size_t last_attribute = text_of(by_host).rfind("screenWindowWidth", 2000);
  REQUIRE(last_attribute != std::string::npos);
  CHECK(text_of(by_device).starts_with(text_of(by_host).substr(0, last_attribute)));

  RowBlocks blocks = encode_request(picture.format, &metadata, options).blocks;
  blocks.planes = {0, 1, 2, 3, 4};
  CHECK((file_of(deflated(picture, blocks, pool()).value()) == by_host));
}

TEST_CASE("a NaN in the blocks is left to the host, which replaces and counts it") {
  for_each_kind([](const Picture& picture, const std::string& extension) {
    if (is_integer(picture.format.type) || picture.format.shape.channels > 3) return;
    const int sample = size_of(picture.format.type);
    std::memset(picture.bytes.data() + picture.format.row_bytes() * 33, 0xff, sample);
    const ScratchFile file(extension);
    file.write(picture);
    Picture packed = file.read(kForDevice);
    REQUIRE(packed.encoding == Encoding::row_blocks);
    CHECK(!inflated(packed, pool()));
    const Warnings warnings = decode_on_host(packed, pool());
    REQUIRE(warnings.size() == 1);
    CHECK(warnings[0].starts_with("1 samples are not finite (1 NaN"));
    CHECK(same_pixels(packed, file.read({.finite_only = true})));
  });
}

TEST_CASE("zlib inflates what the device deflates, at any length and skew") {
  std::mt19937 random(4);
  for (const int bytes : {200, 255, 256, 257, 513, 131071, 131072, 131073, 300000}) {
    for (const int spread : {0, 1, 2, 3}) {
      INFO(bytes << " bytes, spread " << spread);
      const Picture picture = allocate_picture(format_of(bytes, 1, 1), pool());
      // Halving shares would give codes of more than 15 bits.
      for (std::uint8_t& byte : std::span(data_of(picture.bytes), bytes))
        byte = spread == 0 ? 9 : std::countr_zero(random() | 1U << 31) * spread + random() % spread;
      const Picture packed = deflated(picture, {.streams = streams_of(picture.format, 1)}, pool()).value();
      Bytes data(bytes);
      uLongf length = data.size();
      REQUIRE(uncompress(data.data(), &length, data_of(packed.bytes), packed.bytes.size()) == Z_OK);
      CHECK(std::ranges::equal(data, view_of(picture.bytes)));
    }
  }
}

TEST_CASE("noise that would not shrink is left to the host") {
  const Picture noise = make_picture(format_of(700, 200, 3), Content::noise);
  CHECK(!deflated(noise, encode_request(noise.format, nullptr, {.extension = "tif"}).blocks, pool()));
}

}  // namespace pipeline::test
