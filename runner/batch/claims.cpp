#include "runner/batch/claims.h"

#include <fmt/format.h>

#include "runner/base/text.h"
#include "runner/batch/work_list.h"

namespace pipeline {
namespace {}  // namespace

std::string describe_clash(const WorkItem& first, const WorkItem& second, const std::string& path) {
  if (&first == &second)
    return fmt::format("two outputs of {} are both named {}", quoted_path(first.input.path),
                       quoted_path(path));
  return fmt::format("{} and {} would both be written to {}", quoted_path(first.input.path),
                     quoted_path(second.input.path), quoted_path(path));
}

Claims::Claims(std::size_t inputs) { protected_.reserve(inputs); }

void Claims::protect(const WorkItem& input) {
  const std::scoped_lock lock(mutex_);
  protected_.try_emplace(input.stamp.identity, Protected{&input.input.path, "input"});
}

void Claims::protect(const std::string& path, std::string_view role) {
  const auto stamp = stamp_of(path);
  if (!stamp || !stamp->is_regular()) return;
  const std::scoped_lock lock(mutex_);
  protected_.try_emplace(stamp->identity, Protected{&protected_paths_.emplace_back(path), role});
}

std::optional<std::string> Claims::protected_as(const Stamp& existing) const {
  const std::scoped_lock lock(mutex_);
  const auto found = protected_.find(existing.identity);
  if (found == protected_.end()) return std::nullopt;
  return fmt::format("the {} {}", found->second.role, quoted_path(*found->second.path));
}

// A real path is not enough: a folder that is mounted twice has two.
Claims::Folder& Claims::folder_at(std::string_view real_path) {
  if (real_path.size() <= 1) return folders_.front();
  if (const auto known = folders_by_path_.find(real_path); known != folders_by_path_.end())
    return *known->second;
  Folder*& folder = folder_at(folder_of(real_path)).below[std::string(file_name_of(real_path))];
  if (folder == nullptr) folder = &folders_.emplace_back();
  if (const auto stamp = stamp_of(std::string(real_path)))
    folder = folders_by_identity_.try_emplace(stamp->identity, folder).first->second;
  return *folders_by_path_.emplace(real_path, folder).first->second;
}

std::pair<const Claims::Owner&, bool> Claims::try_claim(std::string_view real_path, const Owner& owner) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] =
      folder_at(folder_of(real_path)).owners.try_emplace(std::string(file_name_of(real_path)), owner);
  return {entry->second, is_new};
}

std::optional<std::string> Claims::claim(const WorkItem& item, std::size_t output, const WorkItem& owner) {
  const Target& target = item.targets[output];
  const Owner claimant{&owner, output, item.input.frame};
  const Owner& first = try_claim(target.real_path, claimant).first;
  if (first == claimant) return std::nullopt;
  if (first.item == nullptr) {
    return fmt::format("a report and the output of {} would both be written to {}",
                       quoted_path(item.input.path), quoted_path(target.path));
  }
  if (target.is_table && first.output == output) return std::nullopt;
  // The pictures that make a video share its name.
  if (target.is_video && !item.is_video && first.output == output && first.item->clip_hash == item.clip_hash)
    return std::nullopt;
  return describe_clash(*first.item, owner, target.path);
}

void Claims::claim_report(const std::string& path) {
  const auto refuse = [&](const std::string& what) {
    throw UsageError(fmt::format("{} is {}, so no report is written to it", in_quotes(path), what));
  };
  const auto existing = stamp_of(path);
  if (existing && !existing->is_regular()) return;  // Such as /dev/stdout.
  if (const auto what = existing ? protected_as(*existing) : std::nullopt) refuse(*what);

  const std::string real = real_path(path);
  const std::string_view extension = extension_of(real);
  if (is_image_extension(extension) || is_video_extension(extension) ||
      (is_array_extension(extension) && !is_text_extension(extension)))
    refuse("the name of an image");
  if (is_bookkeeping(file_name_of(real))) refuse("the name of a journal or a temporary file");
  const auto [first, is_new] = try_claim(real, {});
  if (!is_new)
    refuse(first.item == nullptr ? "the name of another report"
                                 : "the output of " + quoted_path(first.item->input.path));
}

}  // namespace pipeline
