#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <string>

#include "runner/batch/journal.h"
#include "runner/batch/work_list.h"

namespace pipeline {

// The temporary files of a run. Thread-safe.
class Temporaries {
 public:
  void add(const std::string& path);
  void remove(const std::string& path);
  // For a process about to exit with writers still busy: removes every file, and lets no more be added.
  void abandon();

 private:
  std::mutex mutex_;
  std::set<std::string> paths_;
  bool abandoned_ = false;
};

// An output under a temporary name; it is removed unless committed. Failures throw std::runtime_error.
class StagedFile {
 public:
  StagedFile(const WorkItem& item, const Target& target, Temporaries& temporaries);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  const Target& target() const { return target_; }
  // Where to write.
  const std::string& path() const { return lease_.temporary_path(); }

  // Records the file in the journal, then renames it: a kill in between leaves a record that no file
  // matches. If the item's input is being replaced, each step reaches the disk before the next.
  // `last_check` may throw to prevent the rename, and no other run commits this name between the two. A file
  // that is not final is made again by the next run.
  void commit(const std::function<void()>& last_check, bool is_final) const;

 private:
  void take_over_permissions() const;

  const WorkItem& item_;
  const Target& target_;
  Temporaries& temporaries_;
  JournalLease lease_;
};

}  // namespace pipeline
