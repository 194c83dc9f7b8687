#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runner/base/file.h"
#include "runner/batch/journal_record.h"
#include "runner/batch/stamp.h"

// Each output folder has one journal, which any number of processes append to. Locks on its bytes, which
// the kernel drops when a process dies, also tell a live temporary file from an abandoned one.
namespace pipeline {

// The start of the name of a table's log; see table.h.
inline constexpr std::string_view kTableLogPrefix = ".pipeline-rows-";

// The journal, those logs and the temporary files.
bool is_bookkeeping(std::string_view file_name);

// A folder's journal as it was when last read. Its records last as long as it does. Thread-safe.
class Journal {
 public:
  // Throws UsageError for one of a later release.
  explicit Journal(std::string folder);

  const std::string& folder() const { return folder_; }
  std::string path() const;
  // Why it could not be read at first, or nothing.
  const std::string& problem() const { return problem_; }

  // Takes in what has been appended since. Throws std::system_error and UsageError.
  void refresh();

  // The record of the file that has this stamp now, or null.
  const JournalRecord* find(const Stamp& stamp) const;
  // The latest record under this name, whether or not it still holds, or null.
  const JournalRecord* find_named(std::string_view name) const;
  std::vector<const JournalRecord*> in_place_records() const;

  // Removes what killed runs left behind, and dead records once they outnumber the folder's files. The latter
  // replaces the journal, which other hosts on NFS would notice late. Only the first call does anything.
  void tidy(bool may_compact = true);

 private:
  void compact() const;

  std::string folder_;
  std::string problem_;

  mutable std::mutex mutex_;
  Stamp read_stamp_;
  std::uint64_t last_line_ = 0;  // Where it starts. It may have been read in part.
  std::deque<JournalRecord> records_;
  std::unordered_map<std::uint64_t, const JournalRecord*> by_version_;
  // Few runs ask for a name, so these are filled in when one does.
  mutable std::unordered_map<std::string_view, const JournalRecord*> by_name_;
  mutable std::size_t named_ = 0;
  bool is_tidy_ = false;
};

// The journals that a batch has met, by the real paths of their folders. Thread-safe.
class Journals {
 public:
  // Reads it the first time. Throws UsageError.
  Journal& of(std::string_view folder);
  std::vector<const Journal*> all() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Journal, std::less<>> journals_;
};

// The right to one temporary file in a folder, for this object's lifetime. Throws std::system_error.
class JournalLease {
 public:
  // Makes the folder and its journal if need be.
  explicit JournalLease(const std::string& folder);

  const std::string& temporary_path() const { return temporary_path_; }
  // Waits until no other lease holds this name, and holds it until it is released or the lease ends.
  void hold_name(std::string_view name) const;
  void release_name(std::string_view name) const;
  void append(const JournalRecord& record, bool durably) const;

 private:
  std::unique_ptr<File> journal_;
  std::string temporary_path_;
};

}  // namespace pipeline
