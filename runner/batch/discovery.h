#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runner/batch/config/config.h"
#include "runner/batch/stamp.h"

namespace pipeline {

struct Input {
  std::string path;
  std::string name;  // Its path below the folder that was searched.
  std::optional<FrameNumber> frame;
  std::string series;     // The same for the frames of one shot. Set only for a chain that reads neighbours.
  bool is_named = false;  // By the user, and not found in a folder or by a pattern.

  bool is_standard_input() const { return path == kStandardStream; }
};

// Frames of the asked range that one input path lacks.
struct MissingFrames {
  std::string input;
  std::vector<FrameNumber> frames;
  std::string first_name;  // The first one's file name, where the input is a sequence.

  std::string describe() const;
};

// A folder or a journal among the inputs. It fails, and the rest goes on.
struct Unreadable {
  std::string path;
  std::string error;
};

struct Discovery {
  std::vector<Input> inputs;   // For each input path in turn, in natural order.
  std::vector<Input> unasked;  // Outside the frame range.
  std::vector<MissingFrames> missing;
  std::vector<Unreadable> unreadable;
  std::vector<std::string> folders;           // Those that were met, searched or not.
  std::set<Stamp::Identity> skipped_folders;  // Those that would have been searched, but are excluded.
  std::size_t passed_over = 0;                // Files that are hidden or are not pictures.
  std::vector<std::string> notes;
};

// An input path holds no image.
class NoInputError : public UsageError {
 public:
  using UsageError::UsageError;
};

// Does not descend into `excluded_folders`. Throws UsageError, and NoInputError unless it `may_be_empty`.
Discovery find_inputs(const Config& config, const std::vector<std::string>& excluded_folders,
                      bool may_be_empty = false);

}  // namespace pipeline
