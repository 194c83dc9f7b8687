#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "runner/batch/claims.h"
#include "runner/batch/config/config.h"
#include "runner/batch/destination.h"
#include "runner/batch/discovery.h"
#include "runner/batch/journal.h"
#include "runner/batch/neighbours.h"
#include "runner/batch/shards.h"

namespace pipeline {

// One output of one input.
struct Target {
  std::string path;       // As the user would spell it.
  std::string real_path;  // Its folder resolved; in place, also a link to the file itself.
  std::uint64_t recipe = 0;
  std::uint64_t rule = 0;
  bool is_video = false;
  bool in_place = false;
  bool up_to_date = false;
};

struct WorkItem {
  Input input;
  Stamp stamp;
  std::vector<Target> targets;  // One for each of the config's outputs.
  std::string problem;          // Why it fails without being opened.
  std::vector<NeighbourFile> neighbours;
  bool is_video = false;        // Its input.frame is then that of one frame inside it.
  std::uint64_t clip_hash = 0;  // Of all that its videos are made from.

  // Seeds the image's random numbers. It does not depend on the file's format or on where the batch lies.
  std::uint64_t image_key() const;
  std::uint64_t frame_key(FrameNumber frame) const;
  std::uint64_t own_hash() const;
  // Changes with the input, and with the frames around it that its result depends on.
  std::uint64_t source_hash() const;
  std::uint64_t source_of(const Target& target) const { return target.is_video ? clip_hash : source_hash(); }
  bool made(const Target& target, const JournalRecord* record) const;
  bool is_in_clip() const { return is_video || std::ranges::any_of(targets, &Target::is_video); }
  bool replaces_input() const { return std::ranges::any_of(targets, &Target::in_place); }
  bool is_up_to_date() const { return std::ranges::all_of(targets, &Target::up_to_date); }
};

struct ResumeOptions {
  bool force = false;
  bool in_place = false;
  Shard shard;
  std::string expected_digest;  // See digest_of().
};

// Every input of the shard, with the names of its outputs. Making one writes nothing.
class WorkList {
 public:
  // Throws UsageError, also when two outputs share a name.
  explicit WorkList(const Config& config, const ResumeOptions& options = {});

  // Finds what is up to date. Throws UsageError when an output would overwrite an input unasked.
  void resume(const Config& config);
  // Clears the output folders of what killed runs left. Call it after resume().
  void tidy_folders() const;

  const std::vector<WorkItem>& items() const { return items_; }
  // The items that are finished in order, by index: each video, and the images that share their videos.
  const std::vector<std::vector<std::size_t>>& clips() const { return clips_; }
  // After resume(): every input is protected, and every output whose name is known is claimed.
  Claims& claims() const { return *claims_; }
  bool skips_what_is_current() const { return claims_ && !options_.force; }
  const std::vector<Destination>& destinations() const { return destinations_; }
  const std::vector<MissingFrames>& missing() const { return discovery_.missing; }
  std::size_t missing_count() const;
  std::size_t passed_over() const { return discovery_.passed_over; }
  const std::vector<std::string>& notes() const { return discovery_.notes; }

 private:
  struct Folder {
    Journal journal;
    bool takes_outputs = false;
  };

  std::string resolve_folder(const std::string& path);
  Folder& folder_with(const std::string& real_path);
  bool was_written_by_this_config(const WorkItem& item);
  void find_neighbours(const Config& config);
  void pass_over_unfit_videos();
  void form_clips(const Config& config);
  void number_frames();
  void name_outputs(WorkItem& item, const Config& config);
  void claim_names(const Config& config, const std::vector<WorkItem>& items, Claims& claims) const;
  void keep_shard();
  void resume_in_place(WorkItem& item, const Target& target);

  ResumeOptions options_;
  std::vector<Destination> destinations_;
  Discovery discovery_;
  std::vector<WorkItem> items_;
  std::vector<WorkItem> other_shards_;  // No output may overwrite these inputs either.
  std::vector<std::vector<std::size_t>> clips_;
  std::unique_ptr<Claims> claims_;
  std::unordered_map<std::string, std::string> real_folders_;
  std::map<std::string, Folder, std::less<>> folders_;  // By real path.
};

}  // namespace pipeline
