#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "runner/batch/claims.h"
#include "runner/batch/config/config.h"
#include "runner/batch/destination.h"
#include "runner/batch/discovery.h"
#include "runner/batch/in_place.h"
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
  bool is_backup = false;       // See JournalRecord.
  bool holds_original = false;  // It is a backup, and the input has since been filtered in place.
  bool up_to_date = false;
  bool is_table = false;
  std::vector<std::string> lost;  // What is known beforehand that it will lack.

  bool is_standard_output() const { return path == kStandardStream; }
  // It picks the format.
  std::string_view extension() const;
};

struct WorkItem {
  Input input;
  Stamp stamp;
  std::vector<Target> targets;  // One for each of the config's outputs.
  std::string problem;          // Why it fails without being opened.
  std::vector<NeighbourFile> neighbours;
  ReadFailure read_failure;         // Null unless a stage reads neighbours.
  bool is_video = false;            // Its input.frame is then that of one frame inside it.
  std::uint64_t partners_hash = 0;  // Of the files that the templates of `images` give it.
  std::uint64_t clip_hash = 0;      // Of all that its videos are made from.

  // The BIDS files beside a scan. Each has a target for each output; one without a path is not written.
  std::vector<WorkItem> sidecars;
  std::vector<Target> stale_sidecars;  // An earlier run's copies of those that are now left out.

  // Seeds the image's random numbers. It does not depend on the file's format or on where the batch lies.
  std::uint64_t image_key() const;
  std::uint64_t frame_key(FrameNumber frame) const;
  std::uint64_t own_hash() const;
  // Changes with the input, and with the frames around it that its result depends on.
  std::uint64_t source_hash() const;
  std::uint64_t source_of(const Target& target) const {
    return target.is_video || (target.is_table && is_video) ? clip_hash : source_hash();
  }
  bool made(const Target& target, const JournalRecord* record) const;
  // A frame of its window could not be read, perhaps only for a moment.
  bool lacks_neighbour() const;
  bool is_in_clip() const { return is_video || std::ranges::any_of(targets, &Target::is_video); }
  bool replaces_input() const { return std::ranges::any_of(targets, &Target::in_place); }
  // What has gone through a pipe cannot go through it again.
  bool uses_pipe() const {
    return input.is_standard_input() || std::ranges::any_of(targets, &Target::is_standard_output);
  }
  bool has_all_results() const { return std::ranges::all_of(targets, &Target::up_to_date); }
  bool is_up_to_date() const {
    return has_all_results() && std::ranges::all_of(sidecars, &WorkItem::has_all_results) &&
           stale_sidecars.empty();
  }
};

struct ResumeOptions {
  bool force = false;
  bool in_place = false;
  Shard shard;
  std::string expected_digest;  // See digest_of().
  // For a folder that is still being filled: the other files are left for later, and there may be none.
  std::function<bool(const WorkItem&)> is_complete;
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
  // Makes an item count as up to date.
  void pass_over(std::size_t item);
  // Makes the tables of `measure` from the rows that all runs and shards have so far. Throws
  // std::runtime_error.
  void write_tables(const Config& config) const;
  std::string table_path(std::size_t output) const;
  std::string name_in_table(const WorkItem& item) const;

  const std::vector<WorkItem>& items() const { return items_; }
  // The items that are finished in order, by index: each video, and the images that share their videos.
  const std::vector<std::vector<std::size_t>>& clips() const { return clips_; }
  // Every input and every file that the config reads is protected, and every output whose name is known is
  // claimed. That holds for those of other shards too.
  Claims& claims() const { return *claims_; }
  Journals& journals() const { return *journals_; }
  // Why this output, which is not in place, may not replace the file that has its name; or nothing. `owner`
  // is as for Claims::claim().
  std::optional<std::string> refusal_to_replace(const WorkItem& item, std::size_t output,
                                                const Stamp& existing, const WorkItem& owner) const;
  bool is_forced() const { return options_.force; }
  const std::vector<Destination>& destinations() const { return destinations_; }
  const std::vector<MissingFrames>& missing() const { return discovery_.missing; }
  std::size_t missing_count() const;
  const std::vector<Unreadable>& unreadable() const { return discovery_.unreadable; }
  std::size_t passed_over() const { return discovery_.passed_over; }
  const std::vector<std::string>& notes() const { return discovery_.notes; }

 private:
  std::string resolve_folder(const std::string& path);
  std::vector<WorkItem> examine_inputs(const Config& config);
  bool was_written_by_this_config(const WorkItem& item);
  void take_earlier_outputs(std::vector<WorkItem> earlier_outputs, const Config& config);
  void find_partners(const Config& config);
  void find_neighbours(const Config& config);
  void pass_over_unfit_videos();
  void form_clips(const Config& config);
  void number_frames();
  void name_outputs(WorkItem& item, const Config& config);
  void find_sidecars(WorkItem& scan, const Config& config);
  static void note_world_file(const WorkItem& item, const Output& output, Target& target);
  void keep_shard();
  void make_claims(const Config& config);
  void claim(const Config& config, const WorkItem& item, std::size_t output) const;

  void find_guarded_folders(const Config& config);
  void resume_target(const Config& config, WorkItem& item, std::size_t output);
  void resume_table(const Config& config, std::size_t output);
  const InPlaceHistory& history();
  void resume_in_place(const Config& config, WorkItem& item);
  void resume_clips_in_place();

  ResumeOptions options_;
  bool has_one_input_path_;
  std::vector<Destination> destinations_;
  Discovery discovery_;
  std::vector<WorkItem> items_;
  // No output may overwrite these inputs either.
  std::vector<WorkItem> other_shards_;
  std::vector<WorkItem> unasked_;
  std::vector<WorkItem> incomplete_;
  std::map<Stamp::Identity, std::string> partners_;  // The files of `images`.
  std::vector<std::vector<std::size_t>> clips_;
  std::unique_ptr<Claims> claims_;
  std::unique_ptr<Journals> journals_ = std::make_unique<Journals>();
  std::unordered_map<std::string, std::string> real_folders_;

  // From resume().
  std::set<Journal*> output_journals_;
  std::set<Stamp::Identity> input_folders_;
  std::string golden_folder_;                                  // Real, with a slash at its end.
  std::unordered_map<std::uint64_t, const WorkItem*> videos_;  // As JournalRecord::video knows them.
  std::optional<InPlaceHistory> history_;
  std::size_t moved_results_ = 0;
  std::size_t kept_backups_ = 0;
};

}  // namespace pipeline
