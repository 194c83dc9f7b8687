#include "runner/formats/deflate/lane_inflate.h"

#include <bit>

#include "runner/formats/deflate/zlib_stream.h"
#include "tests/io/zlib_oracle.h"

namespace pipeline::test {
namespace {

// Like a filtered photograph: small numbers with a long tail, and now and then a run or a copy. A `spread` of
// 1 gives codes of 15 bits, and one of 256 gives codes of nearly one length, which lanes are slow to join.
Bytes residuals(std::size_t bytes, unsigned spread, unsigned seed) {
  std::mt19937 random(seed);
  Bytes data;
  while (data.size() < bytes) {
    for (std::size_t count = 1 + random() % 3000; count > 0; --count)
      data.push_back(std::countr_zero(random() | 1U << 31) * spread + random() % spread);
    const std::size_t distance =
        random() % 2 == 0 ? 1 : 1 + random() % std::min<std::size_t>(data.size(), 32000);
    for (std::size_t count = random() % 300; count > 0; --count) data.push_back(data[data.size() - distance]);
  }
  data.resize(bytes);
  return data;
}

bool lanes_give(ByteView stream, const Bytes& expected) {
  Bytes data(expected.size());
  return inflate_in_lanes(stream, data) && data == expected;
}

}  // namespace

TEST_CASE("lanes inflate every kind of block that zlib writes") {
  const ZlibSettings kinds[] = {{0},           {1, Z_RLE},           {6, Z_HUFFMAN_ONLY},
                                {1, Z_RLE, 9}, {1, Z_RLE, 8, 20001}, {6, Z_FILTERED},
                                {6, Z_FIXED}};
  unsigned seed = 0;
  for (const ZlibSettings& settings : kinds) {
    const bool finds_short_copies = settings.level == 6 && settings.strategy != Z_HUFFMAN_ONLY;
    for (const unsigned spread : {12, 40, 200, 256}) {
      for (const std::size_t bytes : {9000, 70001, 400000}) {
        INFO("seed " << ++seed);
        const Bytes data = residuals(bytes, spread + (finds_short_copies ? 30 : 0), seed);
        CHECK(lanes_give(by_zlib(data, settings), data));
      }
    }
  }
}

TEST_CASE("lanes inflate one long block, and codes of 15 bits") {
  const Bytes data = residuals(500000, 1, 1);
  CHECK(lanes_give(by_zlib(data, {6, Z_HUFFMAN_ONLY, 9}), data));
  const Bytes wider = residuals(500000, 9, 2);
  CHECK(lanes_give(view_of(compress(wider, Compression::fast, pool())), wider));
}

TEST_CASE("a stream of many copies is left to libdeflate") {
  const Bytes data = residuals(400000, 2, 3);
  const Bytes stream = by_zlib(data);
  CHECK(!lanes_give(stream, data));
  Bytes result(data.size());
  CHECK(inflate(stream, result) == Inflated::exactly);
  CHECK((result == data));
}

TEST_CASE("lanes take no damaged stream, and no data of another size") {
  const Bytes data = residuals(40000, 12, 4);
  const Bytes stream = by_zlib(data, {1, Z_RLE});
  for (const std::size_t bytes : {data.size() - 1, data.size() + 1}) {
    Bytes result(bytes);
    CHECK(!inflate_in_lanes(stream, result));
  }
  std::mt19937 random(5);
  for (int trial = 0; trial < 600; ++trial) {
    Bytes damaged = stream;
    if (trial % 4 == 0) damaged.resize(stream.size() - 1 - random() % (trial + 1));
    if (trial % 4 != 0) damaged[random() % (trial % 4 == 1 ? 100 : stream.size())] ^= 1 << random() % 8;
    Bytes result(data.size());
    uLongf length = result.size();
    const bool is_valid = uncompress(result.data(), &length, damaged.data(), damaged.size()) == Z_OK;
    CHECK(inflate_in_lanes(damaged, result) == is_valid);
  }
}

}  // namespace pipeline::test
