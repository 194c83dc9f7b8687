#include "runner/batch/claims.h"

#include <fmt/format.h>

#include "runner/base/text.h"
#include "runner/batch/work_list.h"

namespace pipeline {
namespace {

std::string quoted_path(const std::string& path) { return in_quotes(display_path(path)); }

}  // namespace

void Claims::protect(const WorkItem& input) {
  const std::scoped_lock lock(mutex_);
  inputs_.emplace(input.stamp.identity, &input);
}

std::optional<std::string> Claims::claim(const WorkItem& item, std::size_t output) {
  const std::scoped_lock lock(mutex_);
  return claim({&item, output, item.input.frame}, item.targets[output], item.targets[output].real_path);
}

std::optional<std::string> Claims::claim(const Owner& owner, const Target& target,
                                         std::string_view real_path) {
  const Owner& first = owners_.try_emplace(real_path, owner).first->second;
  const WorkItem& item = *owner.item;
  if (first == owner) return std::nullopt;
  if (first.item == &item)
    return fmt::format("two outputs of {} are both named {}", quoted_path(item.input.path),
                       quoted_path(target.path));
  // The pictures that make a video share its name.
  if (target.is_video && !item.is_video && first.item->clip_hash == item.clip_hash) return std::nullopt;
  return fmt::format("{} and {} would both be written to {}", quoted_path(first.item->input.path),
                     quoted_path(item.input.path), quoted_path(target.path));
}

std::optional<std::string> Claims::claim_existing(const WorkItem& item, const Stamp& existing) const {
  const std::scoped_lock lock(mutex_);
  const auto input = inputs_.find(existing.identity);
  if (input == inputs_.end()) return std::nullopt;
  return fmt::format("the output of {} would overwrite the input {}", quoted_path(item.input.path),
                     quoted_path(input->second->input.path));
}

void Claims::claim_frame(const WorkItem& video, const WorkItem& frame) {
  for (std::size_t output = 0; output < frame.targets.size(); ++output) {
    const Target& target = frame.targets[output];
    if (target.is_video) continue;
    const auto existing = stamp_of(target.real_path);
    std::optional<std::string> refusal = existing ? claim_existing(video, *existing) : std::nullopt;
    if (!refusal) {
      const std::scoped_lock lock(mutex_);
      refusal =
          claim({&video, output, frame.input.frame}, target, frame_paths_.emplace_back(target.real_path));
    }
    if (refusal) throw IoError(*refusal);
  }
}

}  // namespace pipeline
