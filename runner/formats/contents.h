#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "runner/base/io_error.h"

namespace pipeline {

// What a file may hold beside its frames.
enum class Extra : std::uint8_t {
  icc_profile,
  exif,
  xmp,
  other_streams,
  // No reader takes these along.
  layers,
  smaller_copies,
  further_pictures,
  trailing_data,
};

using Extras = std::set<Extra>;

// What a reader has found in a file.
struct Contents {
  std::string format;        // Its title.
  std::uint64_t frames = 1;  // Or volumes. 0 when the file does not say.
  int bits = 0;              // Of a stored sample.
  bool has_alpha = false;
  Extras extras;
};

// One warning for each extra that no output will hold.
void warn_of_lost_extras(const Extras& extras, Warnings& warnings);

// "PNG, 16 bits, alpha, ICC profile"
std::string describe(const Contents& contents);

}  // namespace pipeline
