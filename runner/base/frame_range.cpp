#include "runner/base/frame_range.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/base/usage_error.h"

namespace pipeline {
namespace {

struct Run {
  FrameNumber first = 0;
  FrameNumber last = 0;
  FrameNumber step = 1;
  bool complement = false;
  bool is_open = false;
};

Run parse_run(std::string_view text) {
  const auto number = [text](std::string_view digits) {
    constexpr FrameNumber kLargest = 999'999'999'999'999'999;  // Differences of two must not overflow.
    const auto value = parse_number<FrameNumber>(trim(digits));
    if (!value || *value > kLargest || *value < -kLargest) {
      throw SyntaxError(in_quotes(text) +
                        " is not a frame range; write it like 1-100, 20-, 1-100x2 or 1,5,9-12");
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
  run.is_open = dash != std::string_view::npos && trim(ends.substr(dash + 1)).empty();
  run.last = dash == std::string_view::npos || run.is_open ? run.first : number(ends.substr(dash + 1));
  return run;
}

[[noreturn]] void throw_too_many(std::size_t max_frames) {
  throw SyntaxError(fmt::format("the range has more than {} frames; raise limits.frames", max_frames));
}

}  // namespace

std::vector<FrameNumber> parse_frame_range(std::string_view text, std::size_t max_frames) {
  std::vector<FrameNumber> frames;
  std::size_t visited = 0;
  for (const std::string_view part : split(text, ',')) {
    if (trim(part).empty()) continue;
    const Run run = parse_run(trim(part));
    if (run.is_open) throw SyntaxError(in_quotes(trim(part)) + " needs its last frame");
    const FrameNumber length = std::abs(run.last - run.first);
    const FrameNumber stride = run.complement ? 1 : run.step;
    visited += length / stride + 1;
    if (visited > max_frames) throw_too_many(max_frames);
    for (FrameNumber offset = 0; offset <= length; offset += stride) {
      if (run.complement && offset % run.step == 0) continue;
      frames.push_back(run.first < run.last ? run.first + offset : run.first - offset);
    }
  }
  if (frames.empty()) throw SyntaxError(in_quotes(text) + " holds no frames");
  if (!std::ranges::is_sorted(frames)) std::ranges::sort(frames);
  frames.erase(std::unique(frames.begin(), frames.end()), frames.end());
  return frames;
}

FrameSelection::FrameSelection(std::string_view text, std::size_t max_frames) : max_frames_(max_frames) {
  std::string closed;
  for (const std::string_view part : split(text, ',')) {
    if (trim(part).empty()) continue;
    const Run run = parse_run(trim(part));
    if (run.is_open && !run.complement && !open_) {
      open_ = {run.first, run.step};
    } else {
      closed.append(part).append(",");
    }
  }
  if (!closed.empty() || !open_) listed_ = parse_frame_range(open_ ? closed : text, max_frames);
}

std::optional<FrameNumber> FrameSelection::open_after(FrameNumber frame) const {
  if (!open_) return {};
  const auto [first, step] = *open_;
  return frame < first ? first : frame + step - (frame - first) % step;
}

std::optional<FrameNumber> FrameSelection::after(FrameNumber frame) const {
  if (is_all()) return frame + 1;
  const auto next = std::ranges::upper_bound(listed_, frame);
  return next == listed_.end() ? open_after(frame) : std::min(*next, open_after(frame).value_or(*next));
}

std::vector<FrameNumber> FrameSelection::within(FrameNumber first, FrameNumber last) const {
  std::vector<FrameNumber> frames = listed_;
  if (!open_) return frames;
  const FrameNumber start = open_after(first - 1).value_or(first);
  if (start <= last && static_cast<std::size_t>((last - start) / open_->step) >= max_frames_)
    throw_too_many(max_frames_);
  for (FrameNumber frame = start; frame <= last; frame += open_->step) {
    if (!std::ranges::binary_search(listed_, frame)) frames.push_back(frame);
  }
  std::ranges::sort(frames);
  return frames;
}

FrameNumber FrameSelection::first() const { return after(INT64_MIN).value_or(0); }

std::optional<FrameNumber> FrameSelection::last() const {
  return open_ || listed_.empty() ? std::nullopt : std::optional(listed_.back());
}

std::uint64_t FrameSelection::hash() const {
  std::uint64_t hash = 0;
  for (const FrameNumber frame : listed_) hash = hash_numbers({hash, static_cast<std::uint64_t>(frame)});
  if (!open_) return hash;
  return hash_numbers(
      {hash, static_cast<std::uint64_t>(open_->first), static_cast<std::uint64_t>(open_->step)});
}

std::string describe_frames(const std::vector<FrameNumber>& frames, std::size_t most_runs) {
  constexpr std::size_t kFewestWithStep = 4;
  std::vector<std::string> runs;
  std::size_t first = 0;
  while (first < frames.size() && runs.size() < most_runs) {
    const FrameNumber step = first + 1 < frames.size() ? frames[first + 1] - frames[first] : 1;
    std::size_t last = first;
    while (last + 1 < frames.size() && frames[last + 1] - frames[last] == step) ++last;
    if (step > 1 && last - first + 1 < kFewestWithStep) last = first;
    runs.push_back(std::to_string(frames[first]));
    if (last > first)
      runs.back() += fmt::format("-{}{}", frames[last], step > 1 ? fmt::format("x{}", step) : "");
    first = last + 1;
  }
  return join(runs, ",") + (first < frames.size() ? fmt::format(" and {} more", frames.size() - first) : "");
}

}  // namespace pipeline
