#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "runner/base/frame_range.h"

namespace pipeline {

// `%d`, `%04d`, or a run of one of `run_marks`, at the start of some text.
struct FrameMark {
  std::size_t length = 0;
  int padding = 0;
};

std::optional<FrameMark> frame_mark_at(std::string_view text, std::string_view run_marks);

// A file name with a place for the frame number: "shot.####.exr".
class SequencePattern {
 public:
  // Empty when the name has no such place. Of several, the last counts: "take #2.####.exr".
  static std::optional<SequencePattern> parse(std::string_view file_name);

  // Any padding matches.
  std::optional<FrameNumber> match(std::string_view file_name) const;
  std::string file_name(FrameNumber frame) const;

 private:
  std::string prefix_;
  std::string suffix_;
  int padding_ = 0;
};

bool has_wildcard(std::string_view text);

// The last number in a file's name, before the extension.
std::optional<FrameNumber> frame_in_name(std::string_view path);

// The path with a slash, which no name can hold, in place of that number.
std::string without_frame(std::string_view path);

// Runs of digits compare as numbers: 2.bmp comes before 10.bmp.
bool natural_less(std::string_view a, std::string_view b);

}  // namespace pipeline
