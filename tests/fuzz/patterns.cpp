#include "runner/base/input_pattern.h"
#include "tests/fuzz/fuzz.h"

void pipeline::fuzz(std::string_view text) {
  const std::string_view a = take_line(text);
  const std::string_view b = take_line(text);
  if (const auto pattern = SequencePattern::parse(a)) {
    const FrameNumber frame = pattern->match(b).value_or(frame_in_name(b).value_or(-1));
    require(pattern->match(pattern->file_name(frame)) == frame);
  }
  // Sorting needs a strict order.
  require(a == b ? !natural_less(a, b) : natural_less(a, b) != natural_less(b, a));
  require(!natural_less(a, b) || !natural_less(b, text) || natural_less(a, text));
}
