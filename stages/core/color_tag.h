#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace pipeline {

// What a file or a stage says about an image's colours. Nothing is guessed: what is unsaid is empty.
struct ColorTag {
  std::string primaries;  // As FFmpeg names them, such as "bt709".
  std::string transfer;   // Likewise: "linear", "smpte2084".
  std::shared_ptr<const std::vector<std::uint8_t>> icc_profile;
  std::string space;  // As OpenColorIO names it.
};

}  // namespace pipeline
