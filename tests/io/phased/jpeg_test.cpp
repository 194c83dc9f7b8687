#include "tests/io/phased/under_test.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <functional>

// clang-format off: jpeglib.h needs <cstdio> before it.
#include <jpeglib.h>
// clang-format on

#include "cuda/codecs/phases/batch.h"
#include "runner/formats/device_forms.h"
#include "runner/formats/jpeg/jpeg.h"
#include "runner/formats/jpeg/jpeg_baseline.h"
#include "tests/io/pictures.h"
#include "tests/support/catch.h"

namespace pipeline::test {
namespace {

struct Sampling {
  int channels = 0;
  Subsampling luma;
};

constexpr std::array kSamplings = {Sampling{1, {1, 1}}, Sampling{3, {1, 1}}, Sampling{3, {2, 1}},
                                   Sampling{3, {2, 2}}};
constexpr std::array kContents = {Content::noise, Content::flat, Content::photo, Content::patches};

using Adjust = std::function<void(jpeg_compress_struct&)>;

// For the kinds of file that our own writer does not make.
Bytes written_by_libjpeg(const Picture& picture, const JpegSettings& settings, const Adjust& adjust) {
  jpeg_compress_struct codec{};
  jpeg_error_mgr errors{};
  codec.err = jpeg_std_error(&errors);
  jpeg_create_compress(&codec);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&codec, &bytes, &size);
  codec.image_width = picture.format.shape.width;
  codec.image_height = picture.format.shape.height;
  codec.input_components = picture.format.shape.channels;
  codec.in_color_space = codec.input_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&codec);
  jpeg_set_quality(&codec, settings.quality, TRUE);
  codec.comp_info[0].h_samp_factor = settings.subsampling.x;
  codec.comp_info[0].v_samp_factor = settings.subsampling.y;
  adjust(codec);
  jpeg_start_compress(&codec, TRUE);
  while (codec.next_scanline < codec.image_height) {
    JSAMPROW row = data_of(picture.bytes) + codec.next_scanline * picture.format.row_bytes();
    jpeg_write_scanlines(&codec, &row, 1);
  }
  jpeg_finish_compress(&codec);
  jpeg_destroy_compress(&codec);
  Bytes file(bytes, bytes + size);
  std::free(bytes);
  return file;
}

// Whether the device takes the file. If so, libjpeg must agree with it.
bool is_decoded(ByteView file, const ImageFormat& format) {
  const auto picture = decoded_jpeg(file, format, pool());
  if (!picture) return false;
  Warnings warnings;
  CHECK(same_pixels(*picture, decode_jpeg(file, format, pool(), warnings, /*fast_huffman=*/false)));
  CHECK(warnings.empty());
  return true;
}

void check_both_ways(const Picture& picture, const JpegSettings& settings) {
  INFO(describe(picture.format) << ", quality " << settings.quality << ", subsampling "
                                << settings.subsampling.x << "x" << settings.subsampling.y);
  const Bytes file = encode_jpeg(picture, settings, false);
  CHECK(is_decoded(file, picture.format));
  const auto encoded = encoded_jpeg(picture, settings, pool());
  REQUIRE(encoded);
  CHECK((encoded->encoding == Encoding::jpeg && encoded->format == picture.format));
  if (picture.format.shape.pixels() < 1 << 18) {
    CHECK(std::ranges::equal(view_of(encoded->bytes), file));
    return;
  }
  Warnings warnings;
  CHECK(same_pixels(decode_jpeg(view_of(encoded->bytes), picture.format, pool(), warnings, false),
                    decode_jpeg(file, picture.format, pool(), warnings, false)));
  CHECK(warnings.empty());
  // Which bytes need a stuffed zero is a matter of chance.
  CHECK(encoded->bytes.size() <= encode_jpeg(picture, settings, true).size() * 101 / 100);
}

// Only black and white, in squares whose side doubles every 16 rows: the largest coefficients of each kind.
Picture stark_picture(const ImageFormat& format) {
  Picture picture = make_picture(format, Content::noise);
  const Picture noise = make_picture(format, Content::noise);
  const std::size_t channels = format.shape.channels;
  for (std::size_t i = 0; i < format.bytes(); ++i) {
    const std::size_t y = i / format.row_bytes();
    const std::size_t side = std::size_t{1} << y / 16 % 5;
    const std::size_t x = i % format.row_bytes() / channels;
    const std::size_t corner = y / side * side * format.row_bytes() + x / side * side * channels;
    data_of(picture.bytes)[i] = data_of(noise.bytes)[corner + i % channels] < 128 ? 0 : 255;
  }
  return picture;
}

std::size_t offset_of(JpegMarker marker, const Bytes& file) {
  const auto headers = read_jpeg_headers(file);
  return std::ranges::find(headers->segments, marker, &JpegSegment::marker)->data.data() - file.data();
}

}  // namespace

TEST_CASE("the device's JPEG codec equals libjpeg at every small size") {
  for (const auto& [channels, luma] : kSamplings) {
    for (int width = 1; width <= 34; ++width) {
      for (const int height : {1, 2, 1 + width * 7 % 34, 35 - width})
        check_both_ways(make_picture(format_of(width, height, channels), Content::noise, width), {92, luma});
    }
  }
}

TEST_CASE("the device's JPEG codec equals libjpeg at every quality") {
  for (int quality = 1; quality <= 100; ++quality) {
    for (const auto& [channels, luma] : kSamplings) {
      check_both_ways(make_picture(format_of(59, 37, channels), kContents[quality % 4], quality),
                      {quality, luma});
      check_both_ways(stark_picture(format_of(40, 80, channels)), {quality, luma});
    }
  }
}

TEST_CASE("the device's JPEG codec equals libjpeg on larger pictures") {
  for (const auto& [channels, luma] : kSamplings) {
    for (const Content content : kContents) {
      INFO("content " << static_cast<int>(content));
      check_both_ways(make_picture(format_of(517, 263, channels), content), {90, luma});
      check_both_ways(make_picture(format_of(200, 168, channels), content), {100, luma});
    }
    check_both_ways(stark_picture(format_of(200, 168, channels)), {100, luma});
    check_both_ways(make_picture(format_of(kMaxJpegSide, 1, channels), Content::photo), {75, luma});
    check_both_ways(make_picture(format_of(3, 9001, channels), Content::patches), {75, luma});
  }
  check_both_ways(make_picture(format_of(1920, 1080, 3), Content::photo), {90, {2, 2}});
  check_both_ways(make_picture(format_of(1920, 1080, 3), Content::flat), {90, {2, 2}});
}

TEST_CASE("the device decodes a JPEG with more groups of pieces than a block has threads") {
  const Picture picture = make_picture(format_of(1900, 1400, 3), Content::noise);
  const Bytes file = encode_jpeg(picture, {90, {}}, false);
  REQUIRE(file.size() > 4'600'000);
  CHECK(is_decoded(file, picture.format));
}

TEST_CASE("the device's JPEG encoder ends a scan whose last tile is shorter than a byte") {
  for (unsigned seed = 1; seed <= 24; ++seed) {
    const Picture picture = make_picture(format_of(8, 8 * 192, 1), Content::noise, seed);
    std::fill_n(data_of(picture.bytes) + picture.bytes.size() - 128, 128, 7);
    check_both_ways(picture, {50, {}});
  }
}

TEST_CASE("the device decodes a JPEG with restarts, fitted tables or shared tables") {
  for (const auto& [channels, luma] : kSamplings) {
    for (const Content content : kContents) {
      const Picture picture = make_picture(format_of(301, 203, channels), content);
      for (const int interval : {0, 1, 7, 19, 300, 65535}) {
        INFO(describe(picture.format)
             << ", content " << static_cast<int>(content) << ", interval " << interval);
        const Bytes file = written_by_libjpeg(picture, {85, luma}, [&](jpeg_compress_struct& codec) {
          codec.restart_interval = interval;
          codec.optimize_coding = interval % 2 == 0 ? TRUE : FALSE;
        });
        CHECK(is_decoded(file, picture.format));
      }
    }
  }
  // No code tells which component a block is of, so each group must wait for the one before.
  const Picture picture = make_picture(format_of(640, 400, 3), Content::noise);
  const Bytes file = written_by_libjpeg(picture, {75, {2, 2}}, [](jpeg_compress_struct& codec) {
    for (int i = 0; i < 3; ++i) {
      codec.comp_info[i].component_id = i;
      codec.comp_info[i].dc_tbl_no = 1;
      codec.comp_info[i].ac_tbl_no = 0;
    }
  });
  CHECK(is_decoded(file, picture.format));
}

TEST_CASE("the device decodes a grey JPEG that states a subsampling, and one with bytes after its end") {
  const Picture picture = make_picture(format_of(41, 23, 1), Content::photo);
  Bytes file = written_by_libjpeg(picture, {80, {2, 2}}, [](jpeg_compress_struct& /*codec*/) {});
  CHECK(is_decoded(file, picture.format));
  append(file, bytes_of("\xff\xd8 more"));
  CHECK(is_decoded(file, picture.format));
}

TEST_CASE("the device leaves other kinds of JPEG to the host") {
  const Picture picture = make_picture(format_of(48, 40, 3), Content::photo);
  const std::array<Adjust, 5> kinds = {
      [](jpeg_compress_struct& codec) { jpeg_simple_progression(&codec); },
      [](jpeg_compress_struct& codec) { jpeg_set_colorspace(&codec, JCS_RGB); },
      [](jpeg_compress_struct& codec) { codec.comp_info[1].h_samp_factor = 2; },
      [](jpeg_compress_struct& codec) { codec.comp_info[0].v_samp_factor = 2; },
      [](jpeg_compress_struct& codec) { codec.comp_info[0].h_samp_factor = 4; }};
  for (const Adjust& kind : kinds) {
    const Bytes file = written_by_libjpeg(picture, {}, kind);
    CHECK(!decoded_jpeg(file, picture.format, pool()));
    CHECK(!as_baseline_jpeg(*read_jpeg_headers(file)));
  }
  const Bytes plain = encode_jpeg(picture, {}, false);
  CHECK(as_baseline_jpeg(*read_jpeg_headers(plain)));
  CHECK(!decoded_jpeg(plain, format_of(40, 48, 3), pool()));
  CHECK(!decoded_jpeg({}, picture.format, pool()));
  CHECK(!encoded_jpeg(picture, {90, {1, 2}}, pool()));
  CHECK(!encoded_jpeg(make_picture(format_of(9, 9, 4), Content::flat), {}, pool()));
  CHECK(!encoded_jpeg(make_picture(format_of(9, 9, 3, PixelType::uint16), Content::flat), {}, pool()));
  CHECK(!encoded_jpeg(make_picture(format_of(kMaxJpegSide + 1, 1, 1), Content::flat), {}, pool()));
}

TEST_CASE("the device refuses a JPEG scan that is too short or too long") {
  const Picture picture = make_picture(format_of(99, 70, 3), Content::patches);
  const Bytes whole = encode_jpeg(picture, {90, {2, 2}}, false);
  for (int bytes = 1; bytes <= 150; ++bytes) {
    Bytes longer = whole;
    longer.insert(longer.end() - 2, bytes, 0);
    CHECK(!decoded_jpeg(longer, picture.format, pool()));
    Bytes shorter = whole;
    shorter.erase(shorter.end() - 2 - bytes, shorter.end() - 2);
    CHECK(!decoded_jpeg(shorter, picture.format, pool()));
    CHECK(!decoded_jpeg(ByteView(whole).first(whole.size() - bytes), picture.format, pool()));
  }
}

TEST_CASE("the device refuses a JPEG's blocks before they are loud enough to overflow in libjpeg") {
  for (const Content content : {Content::noise, Content::flat}) {
    const Picture picture = make_picture(format_of(24, 16, 1), content);
    Bytes file = encode_jpeg(picture, {100, {}}, false);
    for (int step = 1; step <= 255; ++step) {
      std::fill_n(&file[offset_of(JpegMarker::quantization_tables, file) + 1], 64, step);
      const bool is_taken = is_decoded(file, picture.format);
      if (step <= 3 || step >= 6) CHECK(is_taken == (step <= 3));
    }
  }
}

TEST_CASE("the device decodes a damaged JPEG as libjpeg does, or not at all") {
  std::mt19937 random(1);
  int taken = 0;
  constexpr int kTries = 300;
  for (const auto& [channels, luma] : kSamplings) {
    for (const int interval : {0, 3}) {
      const Picture picture = make_picture(format_of(70, 41, channels), Content::patches);
      const Bytes whole = written_by_libjpeg(picture, {70, luma}, [&](jpeg_compress_struct& codec) {
        codec.restart_interval = interval;
        codec.optimize_coding = interval == 0 ? TRUE : FALSE;
      });
      for (int attempt = 0; attempt < kTries; ++attempt) {
        INFO(describe(picture.format) << ", interval " << interval << ", attempt " << attempt);
        Bytes file = whole;
        const auto at = file.begin() + static_cast<int>(random() % file.size());
        if (attempt % 5 < 2) *at ^= 1 << random() % 8;
        if (attempt % 5 == 2) *at = attempt % 2 == 0 ? 0xff : random();
        if (attempt % 5 == 3) file.insert(at, random());
        if (attempt % 5 == 4) file.erase(at);
        taken += is_decoded(file, picture.format) ? 1 : 0;
      }
    }
  }
  // JPEG has no checksum, so much damage gives another sound file.
  CHECK(taken > kTries);
  CHECK(taken < 7 * kTries);
}

TEST_CASE("a large JPEG has libjpeg's pixels in codes of its own") {
  for (const auto& [channels, luma] : kSamplings) {
    const ImageFormat format = format_of(channels == 1 ? 3064 : 517, channels == 1 ? 89 : 509, channels);
    for (const Content content : kContents) check_both_ways(make_picture(format, content), {85, luma});
    check_both_ways(stark_picture(format), {100, luma});
  }
}

TEST_CASE("each JPEG of a batch is decoded or refused as it would be alone") {
  std::mt19937 random(3);
  for (int round = 0; round < 6; ++round) {
    std::vector<Bytes> files(round == 0 ? kMostInBatch : 2 + random() % (kMostInBatch - 1));
    std::vector<JpegDecodeRequest> requests;
    for (Bytes& file : files) {
      const auto [channels, luma] = kSamplings[random() % kSamplings.size()];
      const int width = 9 + static_cast<int>(random() % 400);
      const ImageFormat format = format_of(width, 9 + static_cast<int>(random() % 200), channels);
      const Picture picture = make_picture(format, kContents[random() % kContents.size()]);
      file = encode_jpeg(picture, {40 + static_cast<int>(random() % 60), luma}, round % 2 == 1);
      requests.push_back({file, format});
    }
    // The host notices a missing end, and the kernels missing rows.
    if (round % 3 == 1) requests.front().file = requests.front().file.first(files.front().size() - 2);
    if (round % 3 == 2) {
      ++files.front()[offset_of(JpegMarker::baseline_frame, files.front()) + 1];
      requests.front().format.shape.height += 256;
    }
    const auto pictures = decoded_jpegs(requests, pool());
    for (std::size_t i = 0; i < files.size(); ++i) {
      INFO("round " << round << ", file " << i);
      REQUIRE(pictures[i].has_value() == (i > 0 || round % 3 == 0));
      Warnings warnings;
      if (pictures[i])
        CHECK(same_pixels(*pictures[i], decode_jpeg(files[i], requests[i].format, pool(), warnings, false)));
    }
  }
}

TEST_CASE("each JPEG of a batch is encoded as it would be alone") {
  std::vector<Picture> pictures;
  std::vector<JpegEncodeRequest> requests;
  for (int i = 0; std::cmp_less(i, kMostInBatch); ++i) {
    const auto [channels, luma] = kSamplings[i % kSamplings.size()];
    // Some get codes of their own, some outgrow the room that is guessed, and one cannot be a JPEG.
    const ImageFormat format = format_of(i % 5 == 1 ? 900 : 30 * i + 7, 301, i == 7 ? 2 : channels);
    pictures.push_back(make_picture(format, i % 3 == 0 ? Content::noise : Content::photo));
    requests.push_back({pictures.back().bytes.data(), format, {i % 3 == 0 ? 100 : 50 + i, luma}});
  }
  encode_jpegs(requests, pool());
  for (std::size_t i = 0; i < requests.size(); ++i) {
    INFO("picture " << i);
    const auto alone = encoded_jpeg(pictures[i], requests[i].settings, pool());
    REQUIRE(requests[i].file.has_value() == (i != 7));
    if (i != 7)
      CHECK(std::ranges::equal(view_of(requests[i].file.value().bytes), view_of(alone.value().bytes)));
  }
}

TEST_CASE("a JPEG file reaches the device unchecked, and the host names any damage") {
  const ScratchFile file("jpg");
  file.write(make_picture(format_of(640, 420, 3), Content::photo));
  Picture packed = file.read({.accepted = {Encoding::jpeg}});
  REQUIRE(packed.encoding == Encoding::jpeg);
  CHECK(same_pixels(decoded_jpeg(view_of(packed.bytes), packed.format, pool()).value(), file.read()));
  packed.bytes.shrink(packed.bytes.size() / 2);
  CHECK(!decoded_jpeg(view_of(packed.bytes), packed.format, pool()));
  CHECK_THROWS_AS(decode_on_host(packed, pool()), IoError);
}

}  // namespace pipeline::test
