#include <algorithm>
#include <functional>

#include "runner/base/frame_range.h"
#include "runner/base/usage_error.h"
#include "tests/fuzz/fuzz.h"

void pipeline::fuzz(std::string_view text) {
  constexpr std::size_t kLimit = 500;
  std::vector<FrameNumber> frames;
  try {
    frames = parse_frame_range(text, kLimit);
  } catch (const SyntaxError&) {
    return;
  }
  require(!frames.empty() && frames.size() <= kLimit);
  require(std::ranges::adjacent_find(frames, std::greater_equal()) == frames.end());
  require(parse_frame_range(describe_frames(frames), kLimit) == frames);
  require(describe_frames(frames, 2).size() < 200);
}
