#include "runner/batch/discovery.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <iterator>
#include <set>
#include <span>

#include "runner/base/input_pattern.h"
#include "runner/base/text.h"
#include "runner/batch/journal.h"
#include "runner/chain/plan.h"

namespace pipeline {
namespace {

struct Entry {
  std::string name;
  bool is_folder = false;
};

bool is_video(std::string_view name) { return is_video_extension(extension_of(name)); }

// The search for one input path.
class Search {
 public:
  Search(const Config& config, const WrittenPath& path, const std::set<Stamp::Identity>& excluded,
         Discovery& discovery)
      : config_(config),
        origin_(path.origin),
        whole_(join_path(path.base, path.text)),
        root_(path.text.starts_with('/') ? "/" : path.base),
        excluded_(excluded),
        discovery_(discovery) {
    for (const std::string_view part : split(path.text, '/')) {
      if (!part.empty()) parts_.emplace_back(part);
    }
  }

  void run() {
    const std::size_t passed_before = discovery_.passed_over;
    collect();
    if (found_.empty()) {
      const std::size_t passed = discovery_.passed_over - passed_before;
      throw NoInputError(
          origin_,
          fmt::format(
              "no images in {}{}{}", shown(),
              passed > 0 ? "; passed over " + counted(passed, "other file") : "",
              unsearched_folders_ > 0 ? "; --recursive or input.recursive takes its sub-folders" : ""));
    }
    if (unsearched_folders_ > 0) {
      discovery_.notes.push_back(fmt::format("{} of {} not searched; --recursive takes them",
                                             counted(unsearched_folders_, "sub-folder"), shown()));
    }
    std::sort(found_.begin(), found_.end(), [this](const Input& a, const Input& b) {
      if (sequence_ && folder_of(a.name) == folder_of(b.name)) return a.frame < b.frame;
      return natural_less(a.name, b.name);
    });
    if (!config_.frames.empty()) select_frames();
    if (sequence_) check_sequence();
    std::ranges::move(found_, std::back_inserter(discovery_.inputs));
  }

 private:
  [[noreturn]] void reject(const std::string& message) const { throw UsageError(origin_, message); }
  std::string shown() const { return in_quotes(display_path(whole_)); }

  void collect() {
    if (const auto stamp = stamp_of(whole_)) {
      if (stamp->is_folder()) {
        root_ = whole_;
        visited_.insert(stamp->identity);
        take_folder("");
      } else {
        root_ = folder_of(whole_);
        take(std::string(file_name_of(whole_)), frame_in_name(whole_));
        found_.back().is_named = true;
      }
      return;
    }
    const std::string cause = std::generic_category().message(errno);
    std::span<const std::string> parts = parts_;
    for (; parts.size() > 1 && stamp_of(join_path(root_, parts.front())); parts = parts.subspan(1)) {
      root_ = join_path(root_, parts.front());
    }
    const bool is_glob = std::ranges::any_of(parts, has_wildcard);
    if (!parts.empty() && parts.back().find_first_of("*?") == std::string::npos) {
      sequence_ = SequencePattern::parse(parts.back());
    }
    if (!is_glob && (!sequence_ || parts.size() > 1)) {
      const bool from_config = origin_.line > 0 && !whole_.starts_with('/');
      reject(fmt::format("cannot read {}: {}{}", shown(), cause,
                         from_config ? " (paths in a config start from the config's folder)" : ""));
    }
    take_matches("", parts);
  }

  std::vector<Entry> list(const std::string& folder) const {
    const std::string path = join_path(root_, folder);
    std::vector<Entry> entries;
    try {
      for (const auto& entry : std::filesystem::directory_iterator(path.empty() ? "." : path)) {
        std::error_code broken_link;  // Counts as a file, and fails by name later.
        const std::string_view name = file_name_of(entry.path().native());
        if (!is_bookkeeping(name)) entries.push_back({std::string(name), entry.is_directory(broken_link)});
      }
    } catch (const std::filesystem::filesystem_error& error) {
      reject(fmt::format("cannot list {}: {}", in_quotes(display_path(path)), error.code().message()));
    }
    // Of two links to one folder, the same one is followed on every run.
    const auto files = std::ranges::partition(entries, &Entry::is_folder);
    std::ranges::sort(entries.begin(), files.begin(), {}, &Entry::name);
    return entries;
  }

  bool is_excluded(const std::string& folder) const {
    const auto stamp = stamp_of(join_path(root_, folder));
    return !stamp || file_name_of(folder).starts_with('.') || excluded_.contains(stamp->identity);
  }

  // Links may lead back to a folder that has been searched.
  bool enter(const std::string& folder) {
    const auto stamp = stamp_of(join_path(root_, folder));
    return stamp && !is_excluded(folder) && visited_.insert(stamp->identity).second;
  }

  void take(const std::string& name, std::optional<FrameNumber> frame) {
    if (is_video(name)) frame.reset();  // Its frames are inside it.
    Input& input = found_.emplace_back(Input{join_path(root_, name), name, frame});
    if (!frame || !reads_neighbours_) return;
    input.series = sequence_ ? join_path(folder_of(input.path), parts_.back()) : without_frame(input.path);
  }

  // Text is rarely a matrix, so it takes a pattern with its extension, such as *.csv.
  void take_if_image(const std::string& name, std::string_view pattern = "") {
    const std::string_view extension = extension_of(name);
    const bool is_wanted =
        is_text_extension(extension)
            ? is_text_extension(extension_of(pattern))
            : is_image_extension(extension) || is_video_extension(extension) || is_array_extension(extension);
    if (file_name_of(name).starts_with('.') || !is_wanted) {
      ++discovery_.passed_over;
    } else {
      take(name, frame_in_name(name));
    }
  }

  void take_folder(const std::string& folder) {
    for (const Entry& entry : list(folder)) {
      const std::string name = join_path(folder, entry.name);
      if (!entry.is_folder) {
        take_if_image(name);
      } else if (enter(name)) {
        if (config_.recursive) {
          take_folder(name);
        } else {
          ++unsearched_folders_;
        }
      }
    }
  }

  void take_matches(const std::string& folder, std::span<const std::string> parts) {
    const std::string& part = parts.front();
    const bool is_last = parts.size() == 1;
    const bool any_depth = part == "**";
    if (any_depth && !is_last) take_matches(folder, parts.subspan(1));
    for (const Entry& entry : list(folder)) {
      const std::string name = join_path(folder, entry.name);
      const bool matches = entry.name == part || fnmatch(part.c_str(), entry.name.c_str(), FNM_CASEFOLD) == 0;
      if (entry.is_folder) {
        if (any_depth) {
          if (enter(name)) take_matches(name, parts);
        } else if (matches && !is_excluded(name)) {
          if (!is_last) {
            take_matches(name, parts.subspan(1));
          } else if (enter(name)) {
            take_folder(name);
          }
        }
      } else if (is_last && sequence_) {
        if (const auto frame = sequence_->match(entry.name)) take(name, frame);
      } else if (is_last && matches) {
        take_if_image(name, part);
      }
    }
  }

  std::vector<FrameNumber> frames_found() const {
    std::vector<FrameNumber> frames;
    for (const Input& input : found_) {
      if (input.frame) frames.push_back(*input.frame);
    }
    std::sort(frames.begin(), frames.end());
    return frames;
  }

  void select_frames() {
    const std::vector<FrameNumber> present = frames_found();
    if (present.empty() && std::ranges::all_of(found_, is_video, &Input::name)) return;
    if (present.empty()) reject("a frame range is given, but the names in " + shown() + " have no numbers");
    const auto unasked = std::ranges::stable_partition(found_, [&](const Input& input) {
      return is_video(input.name) ||
             (input.frame && std::ranges::binary_search(config_.frames, *input.frame));
    });
    if (reads_neighbours_) std::ranges::move(unasked, std::back_inserter(discovery_.unasked));
    found_.erase(unasked.begin(), unasked.end());
    // A file named outright is one frame, not a sequence with the others missing.
    if (!sequence_ && visited_.empty() && stamp_of(whole_)) return;
    if (found_.empty()) {
      reject(fmt::format("{} has none of the frames asked for; its frames run from {} to {}", shown(),
                         present.front(), present.back()));
    }
    MissingFrames missing{display_path(whole_)};
    std::ranges::set_difference(config_.frames, present, std::back_inserter(missing.frames));
    if (missing.frames.empty()) return;
    if (sequence_) missing.first_name = sequence_->file_name(missing.frames.front());
    discovery_.missing.push_back(std::move(missing));
  }

  void check_sequence() const {
    std::size_t gaps = 0;
    for (std::size_t i = 1; i < found_.size(); ++i) {
      const Input& before = found_[i - 1];
      const Input& after = found_[i];
      if (folder_of(before.name) != folder_of(after.name)) continue;
      if (before.frame == after.frame) {
        reject(fmt::format("{} and {} are the same frame of {}", in_quotes(before.name),
                           in_quotes(after.name), shown()));
      }
      gaps += before.frame.value_or(0) + 1 == after.frame ? 0 : 1;
    }
    if (gaps > 0 && config_.frames.empty()) {
      discovery_.notes.push_back(
          fmt::format("the numbers of {} have {}; with --frames, a missing frame is an error", shown(),
                      counted(gaps, "gap")));
    }
  }

  const Config& config_;
  Origin origin_;
  std::string whole_;
  std::string root_;  // Names are relative to it.
  std::vector<std::string> parts_;
  const std::set<Stamp::Identity>& excluded_;
  Discovery& discovery_;
  bool reads_neighbours_ = frames_needed(config_.stages) > 0;

  std::optional<SequencePattern> sequence_;
  std::set<Stamp::Identity> visited_;
  std::vector<Input> found_;
  std::size_t unsearched_folders_ = 0;
};

}  // namespace

std::string MissingFrames::describe() const {
  const bool one = frames.size() == 1;
  return fmt::format(
      "{} {} {} missing{}", one ? "frame" : "frames", describe_frames(frames), one ? "is" : "are",
      first_name.empty() ? "" : fmt::format(" ({}{})", printable(first_name), one ? "" : ", ..."));
}

Discovery find_inputs(const Config& config, const std::vector<std::string>& excluded_folders) {
  if (config.inputs.empty())
    throw UsageError({config.path}, "no input: add 'input:' to the config, or pass -i");
  std::set<Stamp::Identity> excluded;
  for (const std::string& folder : excluded_folders) {
    if (const auto stamp = stamp_of(folder)) excluded.insert(stamp->identity);
  }
  Discovery discovery;
  for (const WrittenPath& path : config.inputs) Search(config, path, excluded, discovery).run();
  if (discovery.inputs.empty()) throw NoInputError("no input is among the frames asked for");
  return discovery;
}

}  // namespace pipeline
