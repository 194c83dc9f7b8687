#include <algorithm>
#include <random>
#include <set>

#include "runner/base/input_pattern.h"
#include "runner/base/output_template.h"
#include "runner/base/text.h"
#include "runner/base/usage_error.h"
#include "tests/support/catch.h"

namespace pipeline {
namespace {

using Frames = std::vector<FrameNumber>;

TEST_CASE("frame ranges") {
  CHECK(parse_frame_range("1-10x3", 99) == Frames{1, 4, 7, 10});
  CHECK(parse_frame_range("1-10y3", 99) == Frames{2, 3, 5, 6, 8, 9});
  CHECK(parse_frame_range("10-1x4", 99) == Frames{2, 6, 10});
  CHECK(parse_frame_range(" 9 - 11, 5,1, 10,", 99) == Frames{1, 5, 9, 10, 11});
  CHECK(parse_frame_range("-2--1,0003", 99) == Frames{-2, -1, 3});
  for (const char* bad : {"", ",", "a", "1-", "1-2-3", "1-5x0", "1..5", "1-100", "1-9223372036854775807"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(parse_frame_range(bad, 99), SyntaxError);
  }
}

TEST_CASE("an open range goes on for as long as there are frames") {
  const FrameSelection selection("3, 20-x5, 21-22", 99);
  CHECK(selection.within(1, 31) == Frames{3, 20, 21, 22, 25, 30});
  CHECK(selection.first() == 3);
  CHECK_FALSE(selection.last());
  CHECK(selection.contains(1'000'000));
  CHECK_FALSE(selection.contains(15));
  CHECK(FrameSelection("-2-", 99).within(-5, 1) == Frames{-2, -1, 0, 1});
  CHECK_THROWS_AS(selection.within(1, 1000), SyntaxError);
  for (const char* bad : {"-", "1-,5-", "1-y2", "1--", ","}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(FrameSelection(bad, 99), SyntaxError);
  }
}

TEST_CASE("a described set of frames parses back to itself") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::set<FrameNumber> set;
    for (unsigned i = 0; i <= seed % 30; ++i) set.insert(static_cast<FrameNumber>(random() % 40) - 10);
    const Frames frames(set.begin(), set.end());
    REQUIRE(parse_frame_range(describe_frames(frames), 99) == frames);
  }
}

TEST_CASE("frames are described by their steps, and past some runs only counted") {
  CHECK(describe_frames({1, 3, 5, 7, 9, 10, 20, 22}) == "1-9x2,10,20,22");
  CHECK(describe_frames({1, 2, 4, 5, 7, 8}, 1) == "1-2 and 4 more");
}

TEST_CASE("sequence patterns match any padding, and nothing else") {
  const auto match = [](const char* pattern, const char* name) {
    return SequencePattern::parse(pattern).value_or(SequencePattern()).match(name);
  };
  for (const char* pattern : {"s.#.exr", "s.####.exr", "s.@@.exr", "s.%d.exr", "s.%04d.exr"}) {
    CAPTURE(pattern);
    CHECK(match(pattern, "s.7.exr") == 7);
    CHECK(match(pattern, "s.001001.exr") == 1001);
    CHECK(match(pattern, "s.-003.exr") == -3);
    CHECK_FALSE(match(pattern, "s..exr"));
    CHECK_FALSE(match(pattern, "s.exr"));
    CHECK_FALSE(match(pattern, "s.1a.exr"));
  }
  CHECK(match("take #2.####.exr", "take #2.0005.exr") == 5);
  CHECK(match("a.###@2x.png", "a.005@2x.png") == 5);
  CHECK_FALSE(SequencePattern::parse("100%.png"));
  CHECK(frame_in_name("take3/shot_v2.0042.jp2") == 42);
  CHECK_FALSE(frame_in_name("take3/shot.jp2"));
}

TEST_CASE("natural order is numeric whatever the padding") {
  const std::vector<std::string> ordered{"1.bmp",    "02.bmp",    "2.bmp",
                                         "10.bmp",   "0011.bmp",  "99999999999999999999999.bmp",
                                         "a9/z.png", "a10/b.png", "b.png"};
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::vector<std::string> names = ordered;
    std::shuffle(names.begin(), names.end(), std::mt19937(seed));
    std::sort(names.begin(), names.end(), natural_less);
    REQUIRE(names == ordered);
  }
}

TEST_CASE("output templates") {
  const auto expand = [](const char* text, const char* name) { return OutputTemplate(text).expand(name, 7); };
  CHECK(expand("{dir}/{stem}_x.{ext}", "a/b/c.d.JPG") == "a/b/c.d_x.JPG");
  CHECK(expand("{dir}/{name}", "c.png") == "c.png");
  CHECK(expand("{dir}//{name}", "c.png") == "c.png");
  CHECK(expand("{frame}_{frame:04}_%03d_##.png", "c.png") == "7_0007_007_07.png");
  CHECK(expand("{dir}/take #2/{{{stem}}}@2x 50%.png", "{ext}####.png") == "take #2/{{ext}####}@2x 50%.png");
  for (const char* bad :
       {"{stme}.png", "{stem.png", "stem}.png", "{stem:04}.png", "{frame:x}.png", "{}.png"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(OutputTemplate(bad), SyntaxError);
  }
}

TEST_CASE("sizes") {
  for (const char* text : {"1.5G", "1.5 GiB", "1536mb", "1610612736"}) CHECK(parse_size(text) == 1610612736U);
  for (const char* bad : {"", "G", "0", "-1G", "1,5G", "4X", "nan", "1e30T"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(parse_size(bad), SyntaxError);
  }
}

}  // namespace
}  // namespace pipeline
