#pragma once

// The stages see an OpenEXR file as one picture: the channels of all its parts, over all their windows.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runner/formats/metadata.h"

namespace pipeline {

struct ExrPart {
  std::shared_ptr<const Attributes> header;
  int first_channel = 0;  // In the picture.
};

struct ExrLayout {
  // Up to this, an integer channel beside floats holds its numbers as floats.
  static constexpr std::uint32_t kLargestExact = 1 << 24;

  std::vector<ExrPart> parts;  // In the file's order.
  std::vector<std::string> channel_names;
  // The larger numbers, ascending. The picture holds -1 for the first, -2 for the second, and so on.
  std::vector<std::uint32_t> large_numbers;
};

}  // namespace pipeline
