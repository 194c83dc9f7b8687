#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "runner/base/io_error.h"

// The rule for loss. A reader states what a file holds, a writer what its output can hold, and the difference
// is a warning, or a refusal when the output replaces the file.
namespace pipeline {

struct WriteOptions;

// What a file may hold beside its frames.
enum class Extra : std::uint8_t {
  // Tags, which `metadata: strip` asks to leave out.
  icc_profile,
  exif,
  xmp,
  color_tags,
  resolution,
  // Content, which it does not.
  other_streams,
  other_variables,
  other_units,  // Of a FITS file.
  layers,
  smaller_copies,
  further_frames,
  further_pictures,
  color_model,
  no_data,
  trailing_data,
};

using Extras = std::set<Extra>;

// Each holds the values of those before it, given the bits.
enum class SampleKind : std::uint8_t { unsigned_integer, signed_integer, floating };

// What a reader has found in a file.
struct Contents {
  std::string format;        // Its title.
  std::uint64_t frames = 1;  // Or volumes. 0 when the file does not say.
  int bits = 0;              // Of a stored sample.
  SampleKind kind = SampleKind::unsigned_integer;
  bool has_alpha = false;
  Extras extras;
  // Both as a message names them: "PNG text", "TIFF tag 65000".
  std::set<std::string> own_tags;      // Only a file of the same format holds these.
  std::set<std::string> unknown_tags;  // No output does.
};

// What an output holds of its input.
struct Capacity {
  std::string format;  // Its title.
  std::uint64_t frames = UINT64_MAX;
  int bits = 0;  // 0 when they do not matter.
  SampleKind kind = SampleKind::floating;
  bool holds_alpha = true;  // Or the picture is opaque.
  Extras extras;
  bool holds_own_tags = false;
};

// One sentence for each thing that an output lacks.
using Lost = std::vector<std::string>;

// Leaves out what the options ask for: the tags with `metadata: strip`, and the depth with a `type`.
Lost find_losses(const Contents& input, const Capacity& output, const WriteOptions& options);

// Adds them to the warnings, or throws IoError when the output replaces its input.
void report_losses(const Lost& lost, const WriteOptions& options, Warnings& warnings);

// "PNG, 16 bits, alpha, ICC profile"
std::string describe(const Contents& contents);

}  // namespace pipeline
