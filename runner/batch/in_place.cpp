#include "runner/batch/in_place.h"

#include <algorithm>
#include <ranges>

#include "runner/base/hash.h"
#include "runner/base/regular_file.h"

namespace pipeline {
namespace {

// A record in place needs no rule, so that field holds a sample: a hash of the file's size and middle, which
// spares reading files whole that cannot match. Release 0.1.0 left 0 or a hash of 64 bits there.
constexpr std::uint64_t kSampleLimit = std::uint64_t{1} << 40;
// The result equals the original, so another file with that content may just as well be an original.
constexpr std::uint64_t kUnchanged = 1;

bool is_sample(std::uint64_t rule) { return rule > kUnchanged && rule < kSampleLimit; }

std::uint64_t sample_of(const std::string& path) {
  const auto file = open_regular_file(path);
  const std::uint64_t size = file->size().value_or(0);
  std::string middle(std::min<std::uint64_t>(size, 4096), '\0');
  file->read_at((size - middle.size()) / 2, middle.data(), middle.size());
  return std::max(hash_numbers({size, hash_text(middle)}) % kSampleLimit, kUnchanged + 1);
}

}  // namespace

void mark_in_place(JournalRecord& record, const std::string& result, const std::string& original) {
  record.in_place = true;
  record.source = hash_file(result);
  record.rule = sample_of(result);
  if (record.rule == sample_of(original) && record.source == hash_file(original)) record.rule = kUnchanged;
}

InPlaceHistory::InPlaceHistory(const std::vector<const Journal*>& journals) {
  for (const Journal* journal : journals) {
    for (const JournalRecord* record : journal->in_place_records()) {
      const Entry entry{journal, record};
      by_version_.insert_or_assign(record->version, entry);
      by_path_[entry.path()].push_back(entry);
      if (record->rule == kUnchanged) continue;
      by_content_[record->source].push_back(entry);
      samples_.insert(record->rule);
      lacks_samples_ |= !is_sample(record->rule);
    }
  }
}

// An original can equal another file's result, as a white frame does a black one that was inverted. While
// that result is still in its place, a file that is older cannot be a copy of it.
bool InPlaceHistory::Entry::may_have_become(const Stamp& stamp) const {
  const auto there = stamp_of(path());
  if (!there || !there->is_regular() || stamp.modified >= there->modified) return true;
  return there->version != record->version && hash_file(path()) != record->source;
}

InPlaceHistory::Match InPlaceHistory::find(const Journal& journal, const std::string& real_path,
                                           const Stamp& stamp) const {
  if (const JournalRecord* record = journal.find(stamp)) return {record->in_place ? record : nullptr};
  if (const auto moved = by_version_.find(stamp.version); moved != by_version_.end())
    return {moved->second.record, true};

  const auto named = by_path_.find(real_path);
  const bool may_match = named != by_path_.end() || lacks_samples_ ||
                         (!samples_.empty() && samples_.contains(sample_of(real_path)));
  if (!may_match) return {};
  const std::uint64_t content = hash_file(real_path);
  if (named != by_path_.end()) {
    for (const Entry& entry : std::views::reverse(named->second)) {
      if (entry.record->source == content) return {entry.record};
    }
  }
  if (const auto equal = by_content_.find(content); equal != by_content_.end()) {
    for (const Entry& entry : std::views::reverse(equal->second)) {
      if (entry.may_have_become(stamp)) return {entry.record, true};
    }
  }
  return {};
}

}  // namespace pipeline
