#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "runner/batch/journal.h"

// Knows a file that was filtered in place, also after it has been moved, renamed or copied.
namespace pipeline {

// Fills in the record of `result`, which is about to replace `original`. Throws std::system_error.
void mark_in_place(JournalRecord& record, const std::string& result, const std::string& original);

class InPlaceHistory {
 public:
  explicit InPlaceHistory(const std::vector<const Journal*>& journals);

  struct Match {
    const JournalRecord* record = nullptr;
    bool has_moved = false;
  };

  // `journal` is that of the file's folder. Throws std::system_error.
  Match find(const Journal& journal, const std::string& real_path, const Stamp& stamp) const;

 private:
  struct Entry {
    const Journal* journal;
    const JournalRecord* record;

    std::string path() const { return join_path(journal->folder(), record->name); }
    bool may_have_become(const Stamp& stamp) const;
  };

  std::unordered_map<std::uint64_t, Entry> by_version_;
  std::unordered_map<std::string, std::vector<Entry>> by_path_;
  std::unordered_map<std::uint64_t, std::vector<Entry>> by_content_;
  std::unordered_set<std::uint64_t> samples_;
  bool lacks_samples_ = false;
};

}  // namespace pipeline
