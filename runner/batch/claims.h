#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "runner/base/frame_range.h"
#include "runner/batch/stamp.h"

namespace pipeline {

struct Target;
struct WorkItem;

// Who may write where. An output is claimed here before it is written, so that none replaces an input
// unasked, or another output. The items must outlive it. Thread-safe.
class Claims {
 public:
  void protect(const WorkItem& input);

  // These two return why the claim is refused, or nothing. This one is for an output whose name no other may
  // have.
  std::optional<std::string> claim(const WorkItem& item, std::size_t output);
  // For an output that is not in place, and whose path now holds the file `existing`.
  std::optional<std::string> claim_existing(const WorkItem& item, const Stamp& existing) const;

  // Both, for the outputs that are named after one frame of a video. Throws IoError.
  void claim_frame(const WorkItem& video, const WorkItem& frame);

 private:
  struct Owner {
    const WorkItem* item;
    std::size_t output;
    std::optional<FrameNumber> frame;
    bool operator==(const Owner&) const = default;
  };

  std::optional<std::string> claim(const Owner& owner, const Target& target, std::string_view real_path);

  mutable std::mutex mutex_;
  std::map<Stamp::Identity, const WorkItem*> inputs_;
  std::unordered_map<std::string_view, Owner> owners_;  // By real path.
  std::deque<std::string> frame_paths_;
};

}  // namespace pipeline
