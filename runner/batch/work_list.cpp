#include "runner/batch/work_list.h"

#include <fmt/format.h>

#include <cerrno>
#include <system_error>
#include <unordered_set>
#include <utility>

#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/chain/plan.h"

namespace pipeline {
namespace {

std::string shown(const std::string& path) { return in_quotes(display_path(path)); }

WorkItem examine(Input input) {
  WorkItem item{std::move(input)};
  item.is_video = is_video_extension(extension_of(item.input.path));
  if (item.is_video) item.input.frame = 1;
  if (const auto stamp = stamp_of(item.input.path)) {
    item.stamp = *stamp;
    if (!stamp->is_regular()) item.problem = "not a regular file";
  } else {
    item.problem = "cannot read: " + std::generic_category().message(errno);
  }
  return item;
}

}  // namespace

std::uint64_t WorkItem::image_key() const {
  return is_video ? frame_key(input.frame.value_or(1)) : hash_text(without_extension(input.name));
}

std::uint64_t WorkItem::frame_key(FrameNumber frame) const {
  return hash_numbers({hash_text(without_extension(input.name)), static_cast<std::uint64_t>(frame)});
}

bool WorkItem::made(const Target& target, const JournalRecord* record) const {
  return record != nullptr && record->recipe == target.recipe && record->source == source_of(target) &&
         record->name == file_name_of(target.real_path);
}

std::uint64_t WorkItem::source_hash() const {
  std::uint64_t hash = own_hash();
  for (const NeighbourFile& neighbour : neighbours) hash = hash_numbers({hash, neighbour.source_hash});
  return hash;
}

std::uint64_t WorkItem::own_hash() const { return hash_numbers({stamp.strict_version, image_key()}); }

WorkList::WorkList(const Config& config, const ResumeOptions& options) : options_(options) {
  if (config.idle_stage) throw UsageError(*config.idle_stage);
  std::vector<std::string> excluded;
  if (!config.golden.empty()) excluded.push_back(config.golden);
  for (const Output& output : config.outputs) {
    const Destination& destination = destinations_.emplace_back(output);
    if (!destination.is_unset() && !destination.is_single_file()) excluded.push_back(destination.folder());
  }
  discovery_ = find_inputs(config, excluded);

  // Files are stamped before any journal is read: a file that another process has replaced by then is
  // in its journal, and one replaced later no longer has its stamp.
  std::vector<WorkItem> found;
  std::unordered_set<std::string> seen;
  for (Input& input : discovery_.inputs) {
    if (config.inputs.size() > 1 && !seen.insert(resolve_folder(input.path)).second) continue;
    found.push_back(examine(std::move(input)));
  }
  discovery_.inputs = {};

  std::vector<WorkItem> earlier_outputs;
  for (WorkItem& item : found) {
    (was_written_by_this_config(item) ? earlier_outputs : items_).push_back(std::move(item));
  }
  pass_over_unfit_videos();
  find_neighbours(config);
  number_frames();
  for (WorkItem& item : items_) name_outputs(item, config);

  // An earlier output is an input only for a run in place over the folder that it was written to.
  if (!options_.in_place) earlier_outputs.clear();
  std::unordered_set<std::string> planned;
  for (std::size_t i = 0; i < items_.size() && !earlier_outputs.empty(); ++i) {
    for (const Target& target : items_[i].targets) planned.insert(target.real_path);
  }
  for (WorkItem& item : earlier_outputs) {
    const std::string own_path = resolve_folder(item.input.path);
    name_outputs(item, config);
    if (!planned.contains(own_path) &&
        std::ranges::find(item.targets, own_path, &Target::real_path) != item.targets.end()) {
      items_.push_back(std::move(item));
    }
  }
  if (items_.empty()) {
    throw UsageError(
        "every image found is an earlier result with this output setting; name another output, or pass "
        "--in-place");
  }
  form_clips(config);
  Claims of_all_shards;
  claim_names(config, items_, of_all_shards);
  keep_shard();
}

std::size_t WorkList::missing_count() const {
  std::size_t count = 0;
  for (const MissingFrames& missing : discovery_.missing) count += missing.frames.size();
  return count;
}

std::string WorkList::resolve_folder(const std::string& path) {
  const auto [entry, is_new] = real_folders_.try_emplace(std::string(folder_of(path)));
  if (is_new) entry->second = real_path(entry->first);
  return join_path(entry->second, file_name_of(path));
}

WorkList::Folder& WorkList::folder_with(const std::string& real_path) {
  const std::string_view folder = folder_of(real_path);
  const auto found = folders_.find(folder);
  if (found != folders_.end()) return found->second;
  return folders_.emplace(folder, Folder{Journal(std::string(folder))}).first->second;
}

bool WorkList::was_written_by_this_config(const WorkItem& item) {
  const JournalRecord* record = folder_with(resolve_folder(item.input.path)).journal.find(item.stamp);
  return record != nullptr && !record->in_place &&
         std::ranges::find(destinations_, record->rule, &Destination::rule) != destinations_.end();
}

void WorkList::find_neighbours(const Config& config) {
  const int reach = frames_needed(config.stages);
  if (reach == 0) return;
  if (options_.in_place && !std::ranges::all_of(items_, &WorkItem::is_video)) {
    throw UsageError(
        "--in-place cannot be used with a stage that reads neighbouring frames, since it would replace them");
  }
  std::vector<WorkItem> unasked;
  for (Input& input : std::exchange(discovery_.unasked, {})) unasked.push_back(examine(std::move(input)));
  if (const std::size_t alone = link_neighbours(items_, unasked, reach); alone > 0) {
    discovery_.notes.push_back(fmt::format(
        "{} without neighbouring frames, which are the files of the same name with a number up to {} away",
        counted(alone, "file"), reach));
  }
}

void WorkList::number_frames() {
  if (std::ranges::none_of(destinations_, &Destination::uses_frame)) return;
  const auto has_number = [](const WorkItem& item) { return item.input.frame.has_value(); };
  const auto numbered = std::ranges::find_if(items_, has_number);
  const auto unnumbered = std::ranges::find_if_not(items_, has_number);
  if (unnumbered == items_.end()) return;
  if (numbered != items_.end()) {
    throw UsageError(fmt::format("the output is named by frame, and {} has a number while {} has none",
                                 shown(numbered->input.path), shown(unnumbered->input.path)));
  }
  FrameNumber frame = 0;
  for (WorkItem& item : items_) item.input.frame = ++frame;
}

void WorkList::name_outputs(WorkItem& item, const Config& config) {
  for (std::size_t i = 0; i < destinations_.size(); ++i) {
    std::string path = destinations_[i].path_for(item.input);
    std::string real = resolve_folder(path);
    item.targets.push_back(
        {std::move(path), std::move(real), config.outputs[i].recipe, destinations_[i].rule()});
    item.targets.back().is_video = is_video_extension(extension_of(item.targets.back().path));
  }
}

void WorkList::claim_names(const Config& config, const std::vector<WorkItem>& items, Claims& claims) const {
  for (const WorkItem& item : items) {
    for (std::size_t i = 0; i < item.targets.size(); ++i) {
      std::optional<std::string> refusal = claims.claim(item, i);
      if (!refusal) continue;
      if (destinations_[i].is_unset()) throw UsageError(*refusal);
      if (destinations_[i].is_single_file()) *refusal += "; name a folder, or a template such as {stem}.png";
      throw UsageError(config.outputs[i].path.origin, *refusal);
    }
  }
}

void WorkList::resume(const Config& config) {
  if (!options_.in_place && std::ranges::any_of(destinations_, &Destination::is_unset)) {
    throw UsageError({config.path}, "no output: add 'output:' to the config, or pass -o or --in-place");
  }
  claims_ = std::make_unique<Claims>();
  for (const WorkItem& item : items_) claims_->protect(item);
  for (const WorkItem& item : other_shards_) claims_->protect(item);

  bool any_in_place = false;
  for (WorkItem& item : items_) {
    for (Target& target : item.targets) {
      const bool is_own_name = target.real_path == resolve_folder(item.input.path);
      const auto existing = stamp_of(target.real_path);
      target.in_place = is_own_name || (existing && existing->identity == item.stamp.identity);
      if (target.in_place) {
        if (!options_.in_place) {
          throw UsageError(
              fmt::format("the output {} is the input {}; name another output, or pass --in-place",
                          shown(target.path), shown(item.input.path)));
        }
        any_in_place = true;
        target.real_path = real_path(target.real_path);
      } else if (const auto refusal = existing ? claims_->claim_existing(item, *existing) : std::nullopt) {
        throw UsageError(*refusal);
      }
      Folder& folder = folder_with(target.real_path);
      folder.takes_outputs = true;
      if (!existing || target.in_place || options_.force || !item.problem.empty()) continue;
      // A video's frames are looked up as they are decoded.
      target.up_to_date =
          (target.is_video || !item.is_video) && item.made(target, folder.journal.find(*existing));
    }
    const auto replaced = std::ranges::find_if(item.targets, &Target::in_place);
    if (replaced != item.targets.end() && item.problem.empty()) resume_in_place(item, *replaced);
  }
  // Again, since two links may have led to one file.
  claim_names(config, items_, *claims_);
  claim_names(config, other_shards_, *claims_);
  if (options_.in_place && !any_in_place && !items_.empty()) {
    discovery_.notes.emplace_back("--in-place changes nothing here, since no output has an input's name");
  }
}

void WorkList::resume_in_place(WorkItem& item, const Target& target) {
  try {
    const JournalRecord* record =
        folder_with(target.real_path).journal.find_in_place(file_name_of(target.real_path), item.stamp);
    if (record == nullptr) return;
    if (record->recipe == target.recipe) {
      // The original is gone, so nothing can be made from it again, even by force.
      for (Target& each : item.targets) each.up_to_date = true;
    } else if (!options_.force) {
      item.problem = "already filtered in place with other settings; --force filters that result again";
    }
  } catch (const std::system_error& error) {
    item.problem = error.what();
  }
}

void WorkList::tidy_folders() const {
  for (const auto& [path, folder] : folders_) {
    if (folder.takes_outputs) folder.journal.tidy(options_.shard.count == 1);
  }
}

}  // namespace pipeline
