#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "runner/frame/description.h"

namespace pipeline {

// For a unit as files and users spell it: "mm", "um", "µm", "microns". 0 for any other word.
double metres_in(std::string_view unit);
// Likewise: "s", "ms", "min".
double seconds_in(std::string_view unit);

struct Length {
  double number = 0;
  double metres = 0;  // In its unit; 0 for pixels.
  std::string text;
};

// "1.5 mm". Empty for text that does not end in a unit of length. Throws SyntaxError for a wrong number.
std::optional<Length> parse_length(std::string_view text);

// Along x, y and z of the image as the stages have left it. 0 where the file does not say.
std::array<double, 3> spacing_in_metres(const FrameDescription& image);

}  // namespace pipeline
