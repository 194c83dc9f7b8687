#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <mutex>
#include <set>
#include <tuple>

#include "runner/app/check/golden_list.h"
#include "runner/app/check/session.h"
#include "runner/base/text.h"

namespace pipeline {
namespace {

bool holds_exactly(const std::string& extension, const ImageFormat& format) {
  try {
    return storage_for(format, nullptr, {.extension = extension}) == format;
  } catch (const IoError&) {
    return false;
  }
}

// A golden is lossless whatever the output is: a.jpg is kept as a.jpg.png.
std::string golden_name(const std::string& output, const ImageFormat& format) {
  const std::string extension = to_lower(extension_of(output));
  // OpenEXR sorts further channels by name, and a video's frame has its input's name but integer samples.
  const bool is_lossless = extension == "png" || extension == "tif" || extension == "tiff" ||
                           (extension == "exr" && format.shape.channels <= 4 && holds_exactly("exr", format));
  if (is_lossless) return output;
  return output + (holds_exactly("png", format) ? ".png" : ".tif");
}

std::string golden_name(const std::string& output, const ArrayFormat& /*format*/) {
  const std::string extension = to_lower(extension_of(output));
  return extension == "npy" || extension.starts_with("nii") ? output : output + ".npy";
}

bool is_golden_extension(std::string_view extension) {
  return is_image_extension(extension) || (is_array_extension(extension) && !is_text_extension(extension));
}

class GoldenSet {
 public:
  GoldenSet(const Session& session, const WorkList& work, bool update)
      : session_(session),
        work_(work),
        update_(update),
        names_(work),
        folder_(session.context.config.golden) {}

  void run() {
    listed_ = read_golden_list(folder_);
    const bool knows_all_frames = examine_results(session_, work_, [this](std::span<const Results> all) {
      const Results& results = all.front();
      std::vector<Case> cases;
      for (std::size_t i = 0; i < results.item().targets.size(); ++i) {
        const Array* array = results.array(i);
        cases.push_back(array != nullptr ? examine(results.item(), i, *array, results.write_options(i))
                                         : examine(results.item(), i, results.picture(i), {}));
      }
      return cases;
    });
    // A run over some of the frames cannot tell which goldens are still needed.
    if (knows_all_frames && !session_.stop && session_.context.config.frames.is_all() &&
        work_.unreadable().empty())
      session_.on_cases(leftovers());
    if (update_) write_list();
  }

 private:
  using Maker = std::tuple<std::string, std::optional<FrameNumber>, std::size_t>;  // Input, frame and output.

  std::string path_of(std::string_view name) const { return join_path(folder_, name); }

  void write_list() {
    std::erase_if(listed_, [this](const auto& entry) { return !stamp_of(path_of(entry.first)); });
    for (const auto& [golden, maker] : makers_) {
      if (stamp_of(path_of(golden))) listed_[golden] = keys_of(std::get<std::size_t>(maker));
    }
    write_golden_list(folder_, listed_);
  }

  const OutputKeys& keys_of(std::size_t output) const { return session_.context.config.outputs[output].keys; }

  // Returns why this output can have no golden of this name, or nothing.
  std::string claim(const std::string& name, const WorkItem& item, std::size_t output) {
    if (name.starts_with("../")) return "its golden would lie outside the golden folder";
    const auto existing = update_ ? stamp_of(path_of(name)) : std::nullopt;
    if (const auto what = existing ? work_.claims().protected_as(*existing) : std::nullopt)
      return "its golden would overwrite " + *what;
    const Maker maker{item.input.path, item.input.frame, output};
    const std::scoped_lock lock(mutex_);
    goldens_[names_.name(item, output)] = name;
    const Maker& first = makers_.try_emplace(name, maker).first->second;
    if (first == maker) return "";
    return fmt::format("{} and {} would both have the golden {}", quoted_path(std::get<std::string>(first)),
                       quoted_path(item.input.path), in_quotes(name));
  }

  // `Result` is a Picture or an Array.
  template <typename Result>
  Case examine(const WorkItem& item, std::size_t index, const Result& result, const WriteOptions& options) {
    const std::string output = names_.name(item, index);
    const std::string name = golden_name(output, result.format);
    if (std::string refusal = claim(name, item, index); !refusal.empty())
      return {output, Verdict::failed, refusal};
    Case outcome = examine_samples(output, name, result, options);

    // The samples are compared before they are encoded, so a change for the encoder does not show in them.
    const auto listed = listed_.find(name);
    const std::string changes =
        listed != listed_.end() && listed->second ? describe_changes(*listed->second, keys_of(index)) : "";
    if (changes.empty()) return outcome;
    outcome.reason = changes + (outcome.reason.empty() ? "" : "; ") + outcome.reason;
    if (outcome.verdict == Verdict::passed) outcome.verdict = update_ ? Verdict::changed : Verdict::failed;
    return outcome;
  }

  template <typename Result>
  Case examine_samples(const std::string& output, const std::string& name, const Result& result,
                       const WriteOptions& options) {
    const std::string path = path_of(name);
    const bool exists = stamp_of(path).has_value();
    Case outcome{output};
    std::optional<Result> golden;
    try {
      if (exists) golden = read_like(result, path);
      outcome.reason = update_ ? "" : "the golden " + quoted_path(path) + " is missing; --update writes it";
    } catch (const IoError& error) {
      outcome.reason = fmt::format("the golden {} is unreadable: {}", quoted_path(path), error.what());
    }
    if (golden) outcome = session_.compare(output, *golden, result, update_);

    const bool is_equal =
        outcome.verdict == Verdict::passed && outcome.figures && outcome.figures->max_error == 0;
    if (update_ && !is_equal) {
      write_golden(path, result, options);
      outcome.verdict = exists ? Verdict::changed : Verdict::added;
    }
    if (outcome.verdict != Verdict::passed) session_.add_views(outcome, result);
    return outcome;
  }

  Picture read_like(const Picture& /*result*/, const std::string& path) const {
    return read_picture(path, session_.context);
  }

  Array read_like(const Array& result, const std::string& path) const {
    Array golden = read_array(path, {.max_elements = session_.context.config.max_pixels}, session_.context);
    // It was written with the result's indices, whatever its own format would make of them.
    for (std::size_t i = 0; i < std::min(golden.format.dimensions.size(), result.format.dimensions.size());
         ++i)
      golden.format.dimensions[i].axis = result.format.dimensions[i].axis;
    return golden;
  }

  // Each returns whether the file reads back as it was written.
  bool write_exactly(const std::string& path, const Picture& result, const WriteOptions& options) const {
    Warnings ignored;
    write_image(path, result, nullptr, options, session_.context.pool, ignored);
    return compare_pictures(read_like(result, path), result, {}).identical;
  }

  bool write_exactly(const std::string& path, const Array& result, const WriteOptions& options) const {
    Warnings ignored;
    write_array(path, result, options, session_.context.pool, ignored);
    return compare_arrays(read_like(result, path), result, {}, session_.context.pool).comparison.identical;
  }

  template <typename Result>
  void write_golden(const std::string& path, const Result& result, WriteOptions options) const {
    options.extension = extension_of(path);
    options.compression = Compression::small;
    // A fixed name, so that the next update replaces what a killed one left.
    const std::string temporary = join_path(folder_of(path), fmt::format(".{}", file_name_of(path)));
    std::filesystem::create_directories(folder_of(path));
    try {
      if (!write_exactly(temporary, result, options))
        throw IoError("its golden does not read back as it was written");
      if (std::rename(temporary.c_str(), path.c_str()) != 0) throw_errno("write", path);
    } catch (...) {
      unlink(temporary.c_str());
      throw;
    }
  }

  std::vector<std::string> images_present() const {
    std::vector<std::string> names;
    std::error_code no_folder;
    for (std::filesystem::recursive_directory_iterator entry(folder_, no_folder), end; entry != end;
         ++entry) {
      const std::string& path = entry->path().native();
      const bool is_another_set = entry->is_directory() && stamp_of(join_path(path, kGoldenListName));
      if (file_name_of(path).starts_with('.') || is_another_set) {
        entry.disable_recursion_pending();
      } else if (!entry->is_directory() && is_golden_extension(extension_of(path))) {
        names.push_back(entry->path().lexically_relative(folder_));
      }
    }
    return names;
  }

  std::vector<Case> leftovers() const {
    std::set<std::string> needed;
    for (const auto& [output, golden] : goldens_) needed.insert(golden);
    for (const WorkItem& item : work_.items()) {
      for (std::size_t i = 0; i < item.targets.size(); ++i) {
        const std::string output = names_.name(item, i);
        if (!goldens_.contains(output))
          needed.insert({output, output + ".png", output + ".tif", output + ".npy"});  // Its input failed.
      }
    }
    std::vector<Case> cases;
    for (const std::string& name : images_present()) {
      if (needed.contains(name)) continue;
      const auto stamp = stamp_of(path_of(name));
      const bool is_ours = listed_.contains(name) && !(stamp && work_.claims().protected_as(*stamp));
      if (update_ && is_ours && unlink(path_of(name).c_str()) == 0) {
        cases.push_back({name, Verdict::removed});
      } else {
        cases.push_back(
            {name, Verdict::failed,
             fmt::format("the golden {} is left over: no input makes it; {}", quoted_path(path_of(name)),
                         is_ours && !update_ ? "--update removes it" : "remove it")});
      }
    }
    return cases;
  }

  const Session& session_;
  const WorkList& work_;
  bool update_;
  OutputNames names_;
  std::string folder_;
  GoldenList listed_;

  std::mutex mutex_;
  std::map<std::string, std::string> goldens_;  // By the output's name.
  std::map<std::string, Maker> makers_;         // By the golden's name.
};

}  // namespace

void check_goldens(const Session& session, const WorkList& work, bool update) {
  GoldenSet(session, work, update).run();
}

void refuse_update_over_real_files(const Config& config, const WorkList& work) {
  const std::string folder = real_path(config.golden) + "/";
  const auto refuse_inside = [&](const std::string& real, const std::string& path, const char* role) {
    if (!real.starts_with(folder)) return;
    throw UsageError({config.path},
                     fmt::format("the golden folder holds the {} {}; give the goldens a folder of "
                                 "their own",
                                 role, quoted_path(path)));
  };
  for (const WorkItem& item : work.items()) {
    refuse_inside(real_path(item.input.path), item.input.path, "input");
    for (const Target& target : item.targets) refuse_inside(target.real_path, target.path, "output");
  }
}

}  // namespace pipeline
