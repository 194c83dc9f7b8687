// The part of WorkList that looks at what the outputs' names hold now.

#include <fmt/format.h>

#include <ranges>
#include <system_error>

#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/batch/work_list.h"

namespace pipeline {
namespace {}  // namespace

void WorkList::resume(const Config& config) {
  if (!options_.in_place && std::ranges::any_of(destinations_, &Destination::is_unset)) {
    throw UsageError({config.path}, "no output: add 'output:' to the config, or pass -o or --in-place");
  }
  find_guarded_folders(config);
  for (const std::vector<WorkItem>* some : {&items_, &other_shards_}) {
    for (const WorkItem& item : *some) {
      if (item.is_video) videos_.emplace(hash_text(item.input.name), &item);
    }
  }
  for (WorkItem& item : items_) {
    for (std::size_t output = 0; output < item.targets.size(); ++output) {
      if (!item.targets[output].is_table) resume_target(config, item, output);
      for (WorkItem& sidecar : item.sidecars) {
        if (!sidecar.targets[output].path.empty()) resume_target(config, sidecar, output);
      }
    }
  }
  for (std::size_t output = 0; output < destinations_.size(); ++output) {
    if (destinations_[output].is_table()) resume_table(config, output);
  }
  for (WorkItem& item : items_) {
    try {
      if (item.problem.empty()) resume_in_place(config, item);
    } catch (const std::system_error& error) {
      item.problem = error.what();
    }
    // Or it would be passed over in silence.
    if (!item.problem.empty()) {
      for (Target& target : item.targets) target.up_to_date = false;
    }
  }
  resume_clips_in_place();
  history_.reset();

  std::vector<std::string>& notes = discovery_.notes;
  if (options_.in_place && !items_.empty() && std::ranges::none_of(items_, &WorkItem::replaces_input))
    notes.emplace_back("--in-place changes nothing here, since no output has an input's name");
  if (moved_results_ > 0)
    notes.push_back(counted(moved_results_, "file") +
                    " already filtered in place, under another name or path");
  if (kept_backups_ > 0) {
    notes.push_back(counted(kept_backups_, "file") +
                    " saved before a run in place left alone, since the input is no longer the original");
  }
}

void WorkList::find_guarded_folders(const Config& config) {
  if (!config.golden.empty()) golden_folder_ = join_path(real_path(config.golden), ".");
  if (!golden_folder_.empty()) golden_folder_.pop_back();
  std::string_view last = "/.";
  for (const std::vector<WorkItem>* some : {&items_, &other_shards_}) {
    for (const WorkItem& item : *some) {
      const std::string_view folder = folder_of(item.input.path);
      if (std::exchange(last, folder) == folder) continue;
      if (const auto stamp = stamp_of(std::string(folder))) input_folders_.insert(stamp->identity);
    }
  }
}

void WorkList::resume_target(const Config& config, WorkItem& item, std::size_t output) {
  Target& target = item.targets[output];
  const auto existing = stamp_of(target.real_path);
  if (target.is_standard_output()) {
    if (const auto what =
            existing && existing->is_regular() ? claims_->protected_as(*existing) : std::nullopt)
      throw UsageError("standard output is " + *what);
    return;
  }
  target.in_place = target.real_path == resolve_folder(item.input.path) ||
                    (existing && existing->identity == item.stamp.identity);
  if (target.in_place) {
    if (item.input.is_standard_input())
      throw UsageError("the output " + quoted_path(target.path) +
                       " is the file on standard input; name another output");
    if (!options_.in_place) {
      throw UsageError(fmt::format("the output {} is the input {}; name another output, or pass --in-place",
                                   quoted_path(target.path), quoted_path(item.input.path)));
    }
    if (partners_.contains(item.stamp.identity))
      throw UsageError(quoted_path(item.input.path) + " is one of `images`, so it is not filtered in place");
    if (item.is_video && !config.frames.is_all()) {
      throw UsageError(
          fmt::format("in place, a frame range would cut {} down to those frames; name another output, or "
                      "leave the range out",
                      quoted_path(item.input.path)));
    }
    note_world_file(item, config.outputs[output], target);
    target.real_path = real_path(target.real_path);
    claim(config, item, output);  // Again, since two links may have led to one file.
  } else if (const auto refusal =
                 existing ? refusal_to_replace(item, output, *existing, item) : std::nullopt) {
    throw UsageError(*refusal);
  }
  Journal& journal = journals_->of(folder_of(target.real_path));
  output_journals_.insert(&journal);
  if (!journal.problem().empty() && item.problem.empty())
    item.problem = fmt::format("cannot read {}: {}", quoted_path(journal.path()), journal.problem());
  // A video's frames are looked up as they are decoded.
  target.up_to_date = existing && !target.in_place && !options_.force &&
                      (target.is_video || !item.is_video) && item.made(target, journal.find(*existing));
}

std::optional<std::string> WorkList::refusal_to_replace(const WorkItem& item, std::size_t output,
                                                        const Stamp& existing, const WorkItem& owner) const {
  const Target& target = item.targets[output];
  const auto refusal = [&](const std::string& what) {
    return fmt::format("the output of {} would overwrite {}", quoted_path(item.input.path), what);
  };
  if (auto what = claims_->protected_as(existing)) return refusal(*what);

  Journal& journal = journals_->of(folder_of(target.real_path));
  if (!existing.is_regular() || !journal.problem().empty()) return std::nullopt;  // Writing it will fail.
  const JournalRecord* record = journal.find(existing);
  if (record == nullptr) {
    journal.refresh();  // Another process may just have written it.
    record = journal.find(existing);
  }
  // The frames of a video in another shard, or of one that has not come this far yet, have no claims here.
  if (record != nullptr && record->video != 0 &&
      std::ranges::count(destinations_, record->rule, &Destination::rule) > 0) {
    const auto video = videos_.find(record->video);
    if (video != videos_.end() && video->second->input.name != owner.input.name)
      return describe_clash(*video->second, owner, target.path);
  }
  if (record == nullptr) record = journal.find_named(file_name_of(target.real_path));
  if (record != nullptr && !record->in_place) return std::nullopt;

  // No run made this file. Among outputs it is replaced, but not where originals are kept.
  if (!golden_folder_.empty() && target.real_path.starts_with(golden_folder_) &&
      stamp_of(join_path(golden_folder_, kGoldenListName)))
    return refusal("the golden " + quoted_path(target.path));
  const Destination& destination = destinations_[output];
  if (options_.force || destination.is_single_file()) return std::nullopt;
  const auto is_among = [](const std::set<Stamp::Identity>& folders, const std::string& folder) {
    const auto stamp = stamp_of(folder);
    return stamp && folders.contains(stamp->identity);
  };
  if (is_among(input_folders_, journal.folder()) ||
      is_among(discovery_.skipped_folders, destination.folder()))
    return refusal(quoted_path(target.path) +
                   ", which lies among the inputs and is no earlier output; name another "
                   "output, or pass --force");
  return std::nullopt;
}

// A file that was moved has its record in the folder that it came from: one above it, or another of the
// batch.
const InPlaceHistory& WorkList::history() {
  if (history_) return *history_;
  std::set<std::string> folders;
  const auto add_with_parents = [&](std::string_view folder) {
    while (folders.emplace(folder).second && folder.size() > 1) folder = folder_of(folder);
  };
  for (const std::string& folder : discovery_.folders) add_with_parents(real_path(folder));
  for (const Journal* journal : journals_->all()) add_with_parents(journal->folder());
  for (const std::string& folder : folders) {
    try {
      journals_->of(folder);
    } catch (const UsageError&) {
      continue;  // A later release has worked in a folder that this run neither reads nor writes.
    }
  }
  return history_.emplace(journals_->all());
}

void WorkList::resume_in_place(const Config& config, WorkItem& item) {
  // The last to be committed, where a hard link makes more than one.
  const Target* replaced = nullptr;
  for (const Target& target : item.targets) replaced = target.in_place ? &target : replaced;

  std::vector<Target*> backups;  // Those that exist.
  for (std::size_t i = 0; i < item.targets.size(); ++i) {
    Target& target = item.targets[i];
    const bool is_copy = config.outputs[i].after_stages == 0 && item.targets.size() > 1 && !target.in_place;
    if (!is_copy || target.is_standard_output()) continue;
    const JournalRecord* record =
        journals_->of(folder_of(target.real_path)).find_named(file_name_of(target.real_path));
    const bool is_marked = record != nullptr && record->is_backup;
    target.is_backup = replaced != nullptr;
    if (target.is_backup && !is_marked) target.up_to_date = false;
    if ((target.is_backup || is_marked) && stamp_of(target.real_path)) backups.push_back(&target);
  }
  if (replaced == nullptr && backups.empty()) return;

  const std::string path = replaced != nullptr ? replaced->real_path : real_path(item.input.path);
  const Journal& journal = journals_->of(folder_of(path));
  const auto [record, has_moved] = history().find(journal, path, item.stamp);
  if (record == nullptr) return;
  if (replaced != nullptr && record->recipe == replaced->recipe) {
    // The original is gone, so nothing can be made from it again, even by force.
    for (Target& target : item.targets) target.up_to_date = true;
    moved_results_ += has_moved ? 1 : 0;
  } else if (replaced != nullptr && !options_.force) {
    item.problem = "already filtered in place with other settings; --force filters that result again";
  } else {
    for (Target* backup : backups) backup->holds_original = backup->up_to_date = true;
    kept_backups_ += backups.size();
  }
}

// A video is made from all of its pictures, and each of those is replaced as soon as it is filtered.
void WorkList::resume_clips_in_place() {
  for (const std::vector<std::size_t>& clip : clips_) {
    WorkItem& first = items_[clip.front()];
    const auto is_replaced = [&](std::size_t index) {
      return items_[index].replaces_input() && items_[index].is_up_to_date();
    };
    if (first.is_video || std::ranges::none_of(clip, is_replaced)) continue;
    for (Target& video : first.targets | std::views::filter(&Target::is_video)) {
      const JournalRecord* record =
          journals_->of(folder_of(video.real_path)).find_named(file_name_of(video.real_path));
      if (std::ranges::all_of(clip, is_replaced) && record != nullptr && record->recipe == video.recipe)
        continue;
      video.up_to_date = false;
      first.problem = fmt::format(
          "{} cannot be made, since some of its frames are already filtered in place; run without that "
          "output",
          quoted_path(video.path));
    }
  }
}

void WorkList::tidy_folders() const {
  for (Journal* journal : output_journals_) journal->tidy(options_.shard.count == 1);
}

}  // namespace pipeline
