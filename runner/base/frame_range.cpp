#include "runner/base/frame_range.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "runner/base/text.h"
#include "runner/base/usage_error.h"

namespace pipeline {
namespace {

struct Run {
  FrameNumber first = 0;
  FrameNumber last = 0;
  FrameNumber step = 1;
  bool complement = false;
};

Run parse_run(std::string_view text) {
  const auto number = [text](std::string_view digits) {
    constexpr FrameNumber kLargest = 999'999'999'999'999'999;  // Differences of two must not overflow.
    const auto value = parse_number<FrameNumber>(trim(digits));
    if (!value || *value > kLargest || *value < -kLargest) {
      throw SyntaxError(in_quotes(text) + " is not a frame range; write it like 1-100, 1-100x2 or 1,5,9-12");
    }
    return *value;
  };
  Run run;
  const std::size_t mark = text.find_first_of("xXyY");
  if (mark != std::string_view::npos) {
    run.step = std::abs(number(text.substr(mark + 1)));
    run.complement = text[mark] == 'y' || text[mark] == 'Y';
    if (run.step == 0) throw SyntaxError("the step of " + in_quotes(text) + " is 0");
  }
  const std::string_view ends = text.substr(0, mark);
  const std::size_t dash = ends.find('-', 1);
  run.first = number(ends.substr(0, dash));
  run.last = dash == std::string_view::npos ? run.first : number(ends.substr(dash + 1));
  return run;
}

}  // namespace

std::vector<FrameNumber> parse_frame_range(std::string_view text, std::size_t max_frames) {
  std::vector<FrameNumber> frames;
  std::size_t visited = 0;
  for (const std::string_view part : split(text, ',')) {
    if (trim(part).empty()) continue;
    const Run run = parse_run(trim(part));
    const FrameNumber length = std::abs(run.last - run.first);
    const FrameNumber stride = run.complement ? 1 : run.step;
    visited += length / stride + 1;
    if (visited > max_frames) {
      throw SyntaxError(fmt::format("the range has more than {} frames; raise limits.frames", max_frames));
    }
    for (FrameNumber offset = 0; offset <= length; offset += stride) {
      if (run.complement && offset % run.step == 0) continue;
      frames.push_back(run.first < run.last ? run.first + offset : run.first - offset);
    }
  }
  if (frames.empty()) throw SyntaxError(in_quotes(text) + " holds no frames");
  std::sort(frames.begin(), frames.end());
  frames.erase(std::unique(frames.begin(), frames.end()), frames.end());
  return frames;
}

std::string describe_frames(const std::vector<FrameNumber>& frames) {
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < frames.size(); first = ++last) {
    while (last + 1 < frames.size() && frames[last + 1] == frames[last] + 1) ++last;
    runs.push_back(first == last ? std::to_string(frames[first])
                                 : fmt::format("{}-{}", frames[first], frames[last]));
  }
  return join(runs, ",");
}

}  // namespace pipeline
