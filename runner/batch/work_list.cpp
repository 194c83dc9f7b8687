#include "runner/batch/work_list.h"

#include <fmt/format.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <unordered_set>
#include <utility>

#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/chain/plan.h"

namespace pipeline {
namespace {

WorkItem examine(Input input) {
  WorkItem item{std::move(input)};
  item.is_video = is_video_extension(extension_of(item.input.name));
  if (item.is_video) item.input.frame = 1;
  if (item.input.is_standard_input()) {
    // It may be a file, which no output must replace. What it holds is new each time.
    item.stamp.identity = stamp_of("/dev/stdin").value_or(Stamp()).identity;
    std::random_device random;
    item.stamp.strict_version = hash_numbers({random(), random()});
  } else if (const auto stamp = stamp_of(item.input.path)) {
    item.stamp = *stamp;
    if (!stamp->is_regular()) item.problem = "not a regular file";
  } else {
    item.problem = "cannot read: " + std::generic_category().message(errno);
  }
  return item;
}

}  // namespace

std::string_view Target::extension() const { return is_standard_output() ? "y4m" : extension_of(path); }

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

bool WorkItem::lacks_neighbour() const {
  if (neighbours.empty()) return false;
  // Its own failure counts too: what others made meanwhile is cached for it.
  return *read_failure ||
         std::ranges::any_of(neighbours, [](const NeighbourFile& file) { return file.read_failure->load(); });
}

std::uint64_t WorkItem::source_hash() const {
  std::uint64_t hash = own_hash();
  for (const NeighbourFile& neighbour : neighbours) hash = hash_numbers({hash, neighbour.source_hash});
  return hash;
}

std::uint64_t WorkItem::own_hash() const {
  const std::uint64_t hash = hash_numbers({stamp.strict_version, image_key()});
  return partners_hash == 0 ? hash : hash_numbers({hash, partners_hash});
}

WorkList::WorkList(const Config& config, const ResumeOptions& options)
    : options_(options), has_one_input_path_(config.inputs.size() == 1) {
  if (config.idle_stage) throw UsageError(*config.idle_stage);
  if (options.in_place && std::ranges::any_of(config.inputs, &WrittenPath::is_standard_stream))
    throw UsageError("--in-place cannot be used with standard input; name an output, or - for a pipe");
  std::vector<std::string> excluded;
  if (!config.golden.empty()) excluded.push_back(config.golden);
  for (const Output& output : config.outputs) {
    const Destination& destination = destinations_.emplace_back(output);
    if (!destination.is_unset() && !destination.is_single_file()) excluded.push_back(destination.folder());
  }
  discovery_ = find_inputs(config, excluded, options.is_complete != nullptr);

  take_earlier_outputs(examine_inputs(config), config);
  if (items_.empty() && !options.is_complete) {
    if (!partners_.empty())
      throw UsageError("no input is left: every image found is one of `images`, or an earlier result");
    throw UsageError(
        "every image found is an earlier result with this output setting; name another output, or pass "
        "--in-place");
  }
  for (WorkItem& item : items_) find_sidecars(item, config);
  form_clips(config);
  keep_shard();
  make_claims(config);
}

// Makes the items and names their outputs. Returns the files that this output setting wrote.
std::vector<WorkItem> WorkList::examine_inputs(const Config& config) {
  // Files are stamped before any journal is read: a file that another process has replaced by then is
  // in its journal, and one replaced later no longer has its stamp.
  std::unordered_set<std::string> seen;
  items_.reserve(discovery_.inputs.size());
  for (Input& input : std::exchange(discovery_.inputs, {})) {
    if (config.inputs.size() > 1 && !seen.insert(resolve_folder(input.path)).second) continue;
    items_.push_back(examine(std::move(input)));
  }
  for (Input& input : std::exchange(discovery_.unasked, {})) unasked_.push_back(examine(std::move(input)));

  std::vector<WorkItem> earlier_outputs;
  std::erase_if(unasked_, [this](const WorkItem& item) { return was_written_by_this_config(item); });
  std::erase_if(items_, [&](const WorkItem& item) {
    const bool is_output = was_written_by_this_config(item);
    if (is_output && options_.in_place) earlier_outputs.push_back(item);
    return is_output;
  });
  if (options_.is_complete) {
    for (WorkItem& item : std::exchange(items_, {}))
      (options_.is_complete(item) ? items_ : incomplete_).push_back(std::move(item));
  }
  for (const Journal* journal : journals_->all()) {
    if (!journal->problem().empty())
      discovery_.unreadable.push_back({journal->path(), "cannot read this journal: " + journal->problem()});
  }
  pass_over_unfit_videos();
  find_partners(config);
  find_neighbours(config);
  number_frames();
  for (WorkItem& item : items_) name_outputs(item, config);
  return earlier_outputs;
}

// An earlier output is an input only for a run in place over the folder that it was written to.
void WorkList::take_earlier_outputs(std::vector<WorkItem> earlier_outputs, const Config& config) {
  if (earlier_outputs.empty()) return;
  std::unordered_set<std::string> planned;
  for (const WorkItem& item : items_) {
    for (const Target& target : item.targets) planned.insert(target.real_path);
  }
  for (WorkItem& item : earlier_outputs) {
    const std::string own_path = resolve_folder(item.input.path);
    name_outputs(item, config);
    if (!planned.contains(own_path) &&
        std::ranges::find(item.targets, own_path, &Target::real_path) != item.targets.end()) {
      items_.push_back(std::move(item));
    }
  }
}

void WorkList::pass_over(std::size_t item) {
  for (Target& target : items_[item].targets) target.up_to_date = true;
  items_[item].sidecars.clear();
  items_[item].stale_sidecars.clear();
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

bool WorkList::was_written_by_this_config(const WorkItem& item) {
  const JournalRecord* record = journals_->of(folder_of(resolve_folder(item.input.path))).find(item.stamp);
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
  if (const std::size_t alone = link_neighbours(items_, unasked_, reach); alone > 0) {
    discovery_.notes.push_back(
        fmt::format("{} without neighbouring frames, which are the files of the same name with a number up "
                    "to {} away; a stack or a 4-D file has its own",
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
                                 quoted_path(numbered->input.path), quoted_path(unnumbered->input.path)));
  }
  FrameNumber frame = 0;
  for (WorkItem& item : items_) item.input.frame = ++frame;
}

void WorkList::name_outputs(WorkItem& item, const Config& config) {
  for (std::size_t i = 0; i < destinations_.size(); ++i) {
    std::string path = destinations_[i].path_for(item.input);
    std::string real = destinations_[i].is_standard_output() ? "/dev/stdout" : resolve_folder(path);
    item.targets.push_back(
        {std::move(path), std::move(real), config.outputs[i].recipe, destinations_[i].rule()});
    item.targets.back().is_video = is_video_extension(item.targets.back().extension());
    item.targets.back().is_table = destinations_[i].is_table();
  }
}

void WorkList::make_claims(const Config& config) {
  claims_ = std::make_unique<Claims>(items_.size() + other_shards_.size() + unasked_.size());
  claims_->protect(config.path, "config");
  for (const auto& [identity, path] : partners_) claims_->protect(path, "named image");
  for (const std::string& path : config.files_read) claims_->protect(path, "stage's file");
  const auto claim_all = [&](const WorkItem& item) {
    claims_->protect(item);
    for (std::size_t output = 0; output < item.targets.size(); ++output) {
      if (!item.targets[output].path.empty()) claim(config, item, output);
    }
  };
  for (const std::vector<WorkItem>* some : {&items_, &other_shards_, &unasked_, &incomplete_}) {
    for (const WorkItem& item : *some) {
      claim_all(item);
      std::ranges::for_each(item.sidecars, claim_all);
    }
  }
}

void WorkList::claim(const Config& config, const WorkItem& item, std::size_t output) const {
  std::optional<std::string> refusal = claims_->claim(item, output, item);
  if (!refusal) return;
  if (destinations_[output].is_unset()) throw UsageError(*refusal);
  if (destinations_[output].is_single_file()) *refusal += "; name a folder, or a template such as {stem}.png";
  throw UsageError(config.outputs[output].path.origin, *refusal);
}

}  // namespace pipeline
