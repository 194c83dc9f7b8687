// Our Huffman decoder for the host must give what libjpeg's gives, on any file. Whatever the device's decoder
// takes, libjpeg must take without a warning and with the same pixels.

#include "cuda/codecs/jpeg/decode.h"
#include "runner/formats/jpeg/jpeg.h"
#include "tests/fuzz/fuzz.h"
#include "tests/io/phased/under_test.h"

void pipeline::fuzz(std::string_view text) {
  const ByteView file = bytes_of(text);
  const auto headers = device_jpeg::headers_if_any(file);
  if (!headers) return;
  const ImageFormat format = {{headers->width, headers->height, headers->components.size() == 1 ? 1 : 3},
                              PixelType::uint8};
  if (format.bytes() > 1 << 20) return;

  HostPool pool(0);
  const auto by_host = [&](bool fast_huffman) {
    std::pair<Bytes, Warnings> outcome;
    try {
      append(outcome.first, view_of(decode_jpeg(file, format, pool, outcome.second, fast_huffman).bytes));
    } catch (const IoError& error) {
      outcome.second = {error.what()};
    }
    return outcome;
  };
  const auto expected = by_host(false);
  require(by_host(true) == expected);
  if (const auto by_device = test::decoded_jpeg(file, format, pool))
    require(expected.second.empty() && std::ranges::equal(view_of(by_device->bytes), expected.first));
}
