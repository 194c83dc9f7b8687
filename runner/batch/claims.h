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

struct WorkItem;

// Who may write where. Whatever a run writes is claimed here first, so that it replaces nothing that the run
// reads, and nothing else that it writes. The items must outlive it. Thread-safe.
class Claims {
 public:
  explicit Claims(std::size_t inputs = 0);

  void protect(const WorkItem& input);
  // `role` completes "the ...", as "config" does.
  void protect(const std::string& path, std::string_view role);
  // Such as "the input 'a.png'", if `existing` is a protected file under any of its names.
  std::optional<std::string> protected_as(const Stamp& existing) const;

  // Returns why the claim is refused, or nothing. For one frame of a video, `item` has that frame's targets
  // and `owner` is the video.
  std::optional<std::string> claim(const WorkItem& item, std::size_t output, const WorkItem& owner);
  // Throws UsageError.
  void claim_report(const std::string& path);

 private:
  struct Protected {
    const std::string* path;
    std::string_view role;
  };

  struct Owner {
    const WorkItem* item = nullptr;  // Null for a report.
    std::size_t output = 0;
    std::optional<FrameNumber> frame;
    bool operator==(const Owner&) const = default;
  };

  struct IdentityHash {
    std::size_t operator()(const Stamp::Identity& identity) const { return identity.second; }
  };

  // One folder, by however many paths it is reached. It need not exist yet.
  struct Folder {
    std::unordered_map<std::string, Owner> owners;  // By file name.
    std::map<std::string, Folder*, std::less<>> below;
  };

  Folder& folder_at(std::string_view real_path);
  std::pair<const Owner&, bool> try_claim(std::string_view real_path, const Owner& owner);

  mutable std::mutex mutex_;
  std::unordered_map<Stamp::Identity, Protected, IdentityHash> protected_;
  std::deque<std::string> protected_paths_;
  std::deque<Folder> folders_{1};  // The root is the first.
  std::map<std::string, Folder*, std::less<>> folders_by_path_;
  std::map<Stamp::Identity, Folder*> folders_by_identity_;
};

// "'a.png' and 'a.jpg' would both be written to 'out/a.png'"
std::string describe_clash(const WorkItem& first, const WorkItem& second, const std::string& path);

}  // namespace pipeline
