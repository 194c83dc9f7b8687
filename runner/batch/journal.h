#pragma once

#include <cstdint>
#include <memory>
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

// The journal and the temporary files.
bool is_bookkeeping(std::string_view file_name);

// A folder's journal as it was when read.
class Journal {
 public:
  // Throws UsageError.
  explicit Journal(std::string folder);

  // The record of the file that has this stamp now, or null.
  const JournalRecord* find(const Stamp& stamp) const;
  // The record by which this file was filtered in place, even if it has been copied or touched since.
  // Throws std::system_error.
  const JournalRecord* find_in_place(std::string_view name, const Stamp& stamp) const;

  // Removes what killed runs left behind, and dead records once they outnumber the folder's files. The latter
  // replaces the journal, which other hosts on NFS would notice late.
  void tidy(bool may_compact = true) const;

 private:
  void compact() const;

  std::string folder_;
  std::vector<JournalRecord> records_;
  std::unordered_map<std::uint64_t, std::size_t> by_version_;
  std::unordered_multimap<std::string, std::size_t> in_place_by_name_;
};

// The right to one temporary file in a folder, for this object's lifetime. Throws std::system_error.
class JournalLease {
 public:
  // Makes the folder and its journal if need be.
  explicit JournalLease(const std::string& folder);

  const std::string& temporary_path() const { return temporary_path_; }
  void append(const JournalRecord& record, bool durably) const;

 private:
  std::unique_ptr<File> journal_;
  std::string temporary_path_;
};

}  // namespace pipeline
