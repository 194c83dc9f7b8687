#include "runner/batch/discovery.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <unistd.h>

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

// Whether the parts of a glob match the first parts of a path. `**` spans any number of folders.
bool starts_like(std::span<const std::string_view> path, std::span<const std::string_view> glob) {
  if (glob.empty()) return true;
  if (glob.front() == "**")
    return starts_like(path, glob.subspan(1)) || (!path.empty() && starts_like(path.subspan(1), glob));
  return !path.empty() &&
         (path.front() == glob.front() ||
          fnmatch(std::string(glob.front()).c_str(), std::string(path.front()).c_str(), FNM_CASEFOLD) == 0) &&
         starts_like(path.subspan(1), glob.subspan(1));
}

std::vector<std::string_view> parts_of(std::string_view path) {
  std::vector<std::string_view> parts = split(path, '/');
  std::erase_if(parts, [](std::string_view part) { return part.empty() || part == "."; });
  return parts;
}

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
    const std::size_t unreadable_before = discovery_.unreadable.size();
    collect();
    if (found_.empty()) {
      if (discovery_.unreadable.size() > unreadable_before) {
        const Unreadable& folder = discovery_.unreadable[unreadable_before];
        reject(quoted_path(folder.path) + ": " + folder.error);
      }
      const std::size_t passed = discovery_.passed_over - passed_before;
      throw NoInputError(
          origin_,
          fmt::format(
              "no images in {}{}{}{}", shown(), left_out_ > 0 ? " but those of input.exclude" : "",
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
    if (!config_.frames.is_all()) select_frames();
    if (sequence_) check_sequence();
    std::ranges::move(found_, std::back_inserter(discovery_.inputs));
  }

 private:
  [[noreturn]] void reject(const std::string& message) const { throw UsageError(origin_, message); }
  std::string shown() const { return quoted_path(whole_); }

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

  void cannot_list(const std::string& path, const std::error_code& cause) {
    if (unlisted_.insert(path).second)
      discovery_.unreadable.push_back({path, "cannot list this folder: " + cause.message()});
  }

  // A glob may start anywhere below the folder that is searched. With a slash it may also be a whole path.
  bool is_left_out(const std::string& name) const {
    return std::ranges::any_of(config_.excluded, [&](const std::string& text) {
      std::vector<std::string_view> glob = parts_of(text);
      if (glob.empty()) return false;
      const auto absolute = [](const std::string& path) {
        return std::filesystem::absolute(path).lexically_normal().native();
      };
      if (glob.size() > 1 && glob.front() != "**" &&
          starts_like(parts_of(absolute(join_path(root_, name))),
                      parts_of(absolute(join_path(folder_of(config_.path), text)))))
        return true;
      glob.insert(glob.begin(), "**");
      return starts_like(parts_of(name), glob);
    });
  }

  std::vector<Entry> list(const std::string& folder) {
    const std::string path = join_path(root_, folder);
    discovery_.folders.push_back(path);
    std::vector<Entry> entries;
    try {
      for (const auto& entry : std::filesystem::directory_iterator(path.empty() ? "." : path)) {
        std::error_code broken_link;  // Counts as a file, and fails by name later.
        const std::string_view name = file_name_of(entry.path().native());
        if (is_bookkeeping(name)) continue;
        if (is_left_out(join_path(folder, name))) {
          ++left_out_;
          continue;
        }
        entries.push_back({std::string(name), entry.is_directory(broken_link)});
      }
    } catch (const std::filesystem::filesystem_error& error) {
      cannot_list(path, error.code());
    }
    // Of two links to one folder, the same one is followed on every run.
    const auto files = std::ranges::partition(entries, &Entry::is_folder);
    std::ranges::sort(entries.begin(), files.begin(), {}, &Entry::name);
    return entries;
  }

  // Empty for a folder that is left out. `is_wanted` says that it would be searched otherwise.
  std::optional<Stamp::Identity> admit(const std::string& folder, bool is_wanted = true) {
    if (file_name_of(folder).starts_with('.')) return std::nullopt;
    const std::string path = join_path(root_, folder);
    const auto stamp = stamp_of(path);
    if (!stamp) {
      if (is_wanted) cannot_list(path, {errno, std::generic_category()});
      return std::nullopt;
    }
    if (!excluded_.contains(stamp->identity)) return stamp->identity;
    if (is_wanted) discovery_.skipped_folders.insert(stamp->identity);
    return std::nullopt;
  }

  // Links may lead back to a folder that has been searched.
  bool enter(const std::string& folder, bool is_wanted = true) {
    const auto identity = admit(folder, is_wanted);
    return identity && visited_.insert(*identity).second;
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
      } else if (enter(name, config_.recursive)) {
        if (config_.recursive) {
          take_folder(name);
        } else {
          ++unsearched_folders_;
          discovery_.folders.push_back(join_path(root_, name));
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
        } else if (matches && admit(name)) {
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
      return is_video(input.name) || (input.frame && config_.frames.contains(*input.frame));
    });
    std::ranges::move(unasked, std::back_inserter(discovery_.unasked));
    found_.erase(unasked.begin(), unasked.end());
    // A file named outright is one frame, not a sequence with the others missing.
    if (!sequence_ && visited_.empty() && stamp_of(whole_)) return;
    if (found_.empty()) {
      throw NoInputError(
          origin_, fmt::format("{} has none of the frames asked for; its frames run from {} to {}", shown(),
                               present.front(), present.back()));
    }
    MissingFrames missing{display_path(whole_)};
    const auto asked =
        parse_at(origin_, [&] { return config_.frames.within(present.front(), present.back()); });
    std::ranges::set_difference(asked, present, std::back_inserter(missing.frames));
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
    if (gaps > 0 && config_.frames.is_all()) {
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
  std::set<std::string> unlisted_;
  std::vector<Input> found_;
  std::size_t unsearched_folders_ = 0;
  std::size_t left_out_ = 0;
};

}  // namespace

std::string MissingFrames::describe() const {
  constexpr std::size_t kMostRuns = 20;
  const bool one = frames.size() == 1;
  return fmt::format(
      "{} {} {} missing{}", one ? "frame" : "frames", describe_frames(frames, kMostRuns), one ? "is" : "are",
      first_name.empty() ? "" : fmt::format(" ({}{})", printable(first_name), one ? "" : ", ..."));
}

Discovery find_inputs(const Config& config, const std::vector<std::string>& excluded_folders,
                      bool may_be_empty) {
  if (config.inputs.empty())
    throw UsageError({config.path}, "no input: add 'input:' to the config, or pass -i");
  std::set<Stamp::Identity> excluded;
  for (const std::string& folder : excluded_folders) {
    if (const auto stamp = stamp_of(folder)) excluded.insert(stamp->identity);
  }
  Discovery discovery;
  for (const WrittenPath& path : config.inputs) {
    if (!path.is_standard_stream()) {
      try {
        Search(config, path, excluded, discovery).run();
      } catch (const NoInputError&) {
        if (!may_be_empty) throw;
      }
    } else if (isatty(STDIN_FILENO) != 0) {
      throw UsageError(path.origin,
                       "standard input is a terminal; pipe a Y4M stream into it, or name a file");
    } else {
      discovery.inputs.push_back({.path = path.text, .name = "stdin.y4m", .is_named = true});
    }
  }
  if (discovery.inputs.empty() && !may_be_empty) throw NoInputError("no input is among the frames asked for");
  return discovery;
}

}  // namespace pipeline
