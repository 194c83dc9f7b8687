#include <bit>

#include "tests/io/phased/under_test.h"
#include "tests/io/zlib_oracle.h"

namespace pipeline::test {
namespace {

// As one row of grey.
std::optional<Bytes> data_in(ByteView stream, std::size_t bytes) {
  const PackedStream place = {.bytes = static_cast<std::uint32_t>(stream.size()),
                              .data_bytes = static_cast<std::uint32_t>(bytes)};
  const Picture packed = {.format = format_of(static_cast<int>(bytes), 1, 1),
                          .encoding = Encoding::row_blocks,
                          .bytes = buffer_of(stream),
                          .blocks = {.streams = {place}}};
  const auto picture = inflated(packed, pool());
  if (!picture) return std::nullopt;
  return Bytes(view_of(picture->bytes).begin(), view_of(picture->bytes).end());
}

// Stretches of noise, of rare and common bytes, of one byte, and of copies from near and far.
Bytes mixed_data(std::size_t bytes, unsigned seed) {
  std::mt19937 random(seed);
  Bytes data;
  while (data.size() < bytes) {
    const unsigned kind = data.empty() ? 0 : random() % 5;
    const std::size_t distance = 1 + random() %
                                         std::min<std::size_t>(data.size() + 1, kind == 3 ? 20 : 32768) %
                                         std::max<std::size_t>(data.size(), 1);
    for (std::size_t count = 1 + random() % (kind < 2 ? 5000 : 700); count > 0; --count) {
      if (kind == 0) data.push_back(random());
      if (kind == 1) data.push_back(std::countr_zero(random() | 1U << 31) * 5 + random() % 3);
      if (kind >= 2) data.push_back(data[data.size() - (kind == 2 ? 1 : distance)]);
    }
  }
  data.resize(bytes);
  return data;
}

}  // namespace

TEST_CASE("the device inflates every kind of block that zlib writes") {
  const ZlibSettings kinds[] = {{0},
                                {1},
                                {9},
                                {1, Z_RLE},
                                {6, Z_HUFFMAN_ONLY},
                                {6, Z_FIXED},
                                {6, Z_FILTERED, 6},
                                {6, Z_DEFAULT_STRATEGY, 9},
                                {.flush_every = 15001}};
  unsigned seed = 0;
  for (const ZlibSettings& settings : kinds) {
    for (const std::size_t bytes : {1, 2, 259, 4096, 4097, 300001}) {
      INFO("seed " << ++seed);
      const Bytes data = mixed_data(bytes, seed);
      CHECK((data_in(by_zlib(data, settings), bytes) == data));
    }
  }
}

TEST_CASE("the device inflates the long blocks of libdeflate and of our own coder") {
  for (const Compression compression : {Compression::fast, Compression::small}) {
    for (const Content content : {Content::photo, Content::patches, Content::flat}) {
      const Picture picture = make_picture(format_of(400, 300, 3), content);
      const Bytes data(view_of(picture.bytes).begin(), view_of(picture.bytes).end());
      CHECK((data_in(view_of(compress(data, compression, pool())), data.size()) == data));
    }
  }
}

TEST_CASE("codes of nearly one length, which fall into step slowly, are inflated") {
  std::mt19937 random(5);
  Bytes data(60000);
  for (std::uint8_t& byte : data) byte = random() % 63;
  CHECK((data_in(by_zlib(data, {6, Z_HUFFMAN_ONLY}), data.size()) == data));
}

TEST_CASE("block headers inside stored data are passed by") {
  const Bytes data = by_zlib(mixed_data(200000, 1), {.memory = 6});
  CHECK((data_in(by_zlib(data, {0}), data.size()) == data));
}

TEST_CASE("a stream of another length than is wanted, or of very short blocks, is left to the host") {
  const Bytes data = mixed_data(50000, 2);
  const Bytes stream = by_zlib(data);
  CHECK(!data_in(stream, data.size() - 1));
  CHECK(!data_in(stream, data.size() + 1));
  CHECK(!data_in(ByteView(stream).first(stream.size() - 1), data.size()));
  CHECK(!data_in(by_zlib(data, {.flush_every = 40}), data.size()));
}

TEST_CASE("of a damaged stream, the device gives nothing or what zlib gives") {
  std::mt19937 random(3);
  int refused = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    INFO("seed " << seed);
    const Bytes data = mixed_data(1 + random() % 30000, seed);
    Bytes stream =
        by_zlib(data, {static_cast<int>(seed % 7), seed % 5 == 0 ? Z_FIXED : Z_DEFAULT_STRATEGY, 6});
    stream[random() % (seed % 2 == 0 ? stream.size() : std::min<std::size_t>(stream.size(), 80))] ^=
        1 << random() % 8;
    const auto result = data_in(stream, data.size());
    refused += result ? 0 : 1;
    if (!result) continue;
    Bytes expected(data.size());
    uLongf bytes = expected.size();
    CHECK(uncompress(expected.data(), &bytes, stream.data(), stream.size()) == Z_OK);
    CHECK((result == expected));
  }
  CHECK(refused > 130);
}

}  // namespace pipeline::test
