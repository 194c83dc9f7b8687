#include <fmt/format.h>

#include <cmath>

#include "runner/base/ratio.h"
#include "runner/base/text.h"
#include "runner/base/usage_error.h"
#include "runner/frame/units.h"
#include "tests/fuzz/fuzz.h"

// Each line is tried as a ratio, a length, a unit of time and a size.
void pipeline::fuzz(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (const auto ratio = parse_ratio(line); ratio && std::isfinite(*ratio)) {
      require(parse_ratio(fmt::format(" {} ", *ratio)) == ratio);
      require(parse_ratio(fmt::format("{}/1", *ratio)) == ratio);
    }
    require(seconds_in(line) == 0 || metres_in(line) == 0);
    try {
      if (const auto length = parse_length(line)) {
        require(length->number >= 0 && std::isfinite(length->number) && length->metres > 0);
        require(!parse_ratio(line));
      }
      const std::size_t bytes = parse_size(line);
      require(bytes > 0 && parse_size(std::to_string(bytes)) == bytes);
    } catch (const SyntaxError& error) {
      require(printable(error.what()) == error.what());
    }
  }
}
