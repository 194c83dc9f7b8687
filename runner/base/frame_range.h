#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pipeline {

using FrameNumber = std::int64_t;

// "1-100", "1-100x2" (every second), "1-100y2" (all but those), "1,5,9-12". The frames come back ascending,
// each once. Throws SyntaxError, also for more than `max_frames`.
std::vector<FrameNumber> parse_frame_range(std::string_view text, std::size_t max_frames);

// The frames that a run asks for. Beside what parse_frame_range() takes, one part may be open: "20-",
// "20-x2".
class FrameSelection {
 public:
  FrameSelection() = default;  // All frames.
  FrameSelection(std::string_view text, std::size_t max_frames);

  bool is_all() const { return listed_.empty() && !open_; }
  bool contains(FrameNumber frame) const { return after(frame - 1) == frame; }
  // The first that is later than `frame`.
  std::optional<FrameNumber> after(FrameNumber frame) const;
  // Ascending. These must exist; the open part ends where the input does.
  const std::vector<FrameNumber>& listed() const { return listed_; }
  // The listed ones, and those of the open part from `first` to `last`. Throws SyntaxError for too many.
  std::vector<FrameNumber> within(FrameNumber first, FrameNumber last) const;
  // Empty unless the selection itself has an end.
  std::optional<FrameNumber> last() const;
  // Of a selection that is not all frames.
  FrameNumber first() const;
  // 0 for all frames.
  std::uint64_t hash() const;

 private:
  struct OpenPart {
    FrameNumber first;
    FrameNumber step;
  };

  std::optional<FrameNumber> open_after(FrameNumber frame) const;

  std::vector<FrameNumber> listed_;
  std::optional<OpenPart> open_;
  std::size_t max_frames_ = 0;
};

// Ascending frames as "1,5,9-12,20-40x2". Those after `most_runs` runs are only counted.
std::string describe_frames(const std::vector<FrameNumber>& frames, std::size_t most_runs = SIZE_MAX);

}  // namespace pipeline
