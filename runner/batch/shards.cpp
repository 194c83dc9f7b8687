#include "runner/batch/shards.h"

#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "runner/base/hash.h"
#include "runner/base/input_pattern.h"
#include "runner/base/text.h"
#include "runner/batch/work_list.h"

namespace pipeline {

Shard parse_shard(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  const auto index = parts.size() == 2 ? parse_number<int>(trim(parts[0])) : std::nullopt;
  const auto count = parts.size() == 2 ? parse_number<int>(trim(parts[1])) : std::nullopt;
  if (!index || !count) throw SyntaxError("write I/N, as in 0/4, not " + in_quotes(text));
  return {*index, *count};
}

std::vector<int> assign_shards(const WorkList& work, int count) {
  const std::vector<WorkItem>& items = work.items();
  // The list's own order will not do: a file moves up in it once it has been filtered in place.
  std::vector<std::size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
    return natural_less(items[a].input.path, items[b].input.path);
  });
  std::vector<const std::vector<std::size_t>*> clip_of(items.size());
  for (const std::vector<std::size_t>& clip : work.clips()) {
    for (const std::size_t item : clip) clip_of[item] = &clip;
  }

  constexpr int kNone = -1;
  std::vector<int> shards(items.size(), kNone);
  std::size_t placed = 0;
  for (const std::size_t first : order) {
    if (shards[first] != kNone) continue;
    const auto shard = static_cast<int>(placed * count / items.size());
    for (const std::size_t item : clip_of[first] != nullptr ? *clip_of[first] : std::vector{first}) {
      shards[item] = shard;
      ++placed;
    }
  }
  return shards;
}

std::string digest_of(const WorkList& work) {
  std::uint64_t digest = 0;  // A sum, so that the order does not count.
  for (const WorkItem& item : work.items()) {
    for (const Target& target : item.targets)
      digest += hash_numbers({hash_text(item.input.path), hash_text(target.path), target.recipe});
  }
  return fmt::format("{:016x}", digest);
}

void WorkList::keep_shard() {
  const auto [index, count] = options_.shard;
  if (count < 1 || count > Shard::kMostShards)
    throw UsageError({"--shard"},
                     fmt::format("the count of shards must be from 1 to {}", Shard::kMostShards));
  if (index < 0 || index >= count) {
    throw UsageError({"--shard"},
                     fmt::format("there is no shard {}: those of {} are 0 to {}", index, count, count - 1));
  }
  if (!options_.expected_digest.empty() && options_.expected_digest != digest_of(*this)) {
    throw UsageError(
        "the config, a file that it reads or the list of inputs has changed since the work was split, so the "
        "shards would not fit together; start them all again");
  }
  if (count == 1) return;

  const std::vector<int> shards = assign_shards(*this, count);
  std::vector<WorkItem> all = std::exchange(items_, {});
  std::vector<std::size_t> new_index(all.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    new_index[i] = items_.size();
    (shards[i] == index ? items_ : other_shards_).push_back(std::move(all[i]));
  }
  std::erase_if(clips_, [&](const auto& clip) { return shards[clip.front()] != options_.shard.index; });
  for (std::vector<std::size_t>& clip : clips_) {
    for (std::size_t& item : clip) item = new_index[item];
  }
  // Shard 0 answers for these, so that the shards' counts add up to those of one run.
  if (index != 0) {
    discovery_.missing.clear();
    discovery_.unreadable.clear();
    discovery_.passed_over = 0;
  }
  discovery_.notes.push_back(
      fmt::format("shard {}/{} has {} of {}", index, count, items_.size(), counted(all.size(), "file")));
}

}  // namespace pipeline
