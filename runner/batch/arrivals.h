#pragma once

#include <chrono>
#include <unordered_map>

#include "runner/batch/work_list.h"

namespace pipeline {

// Tells when the files of a folder that is still being filled are complete. It goes by what it has seen
// itself, since a file server's clock may differ from ours.
class Arrivals {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // Before each look at the files. It forgets those that are gone.
  void start_look(Time now);
  // It has stayed the same for a while, and no process on this machine has it open for writing.
  bool is_complete(const WorkItem& item);
  // Of a file that this look has met.
  std::chrono::duration<double> unchanged_for(const WorkItem& item) const;
  std::size_t waiting() const { return waiting_; }

 private:
  struct Sighting {
    std::uint64_t version = 0;
    Time since;
    bool is_complete = false;
  };

  Time now_;
  std::unordered_map<std::string, Sighting> earlier_;
  std::unordered_map<std::string, Sighting> seen_;
  std::size_t waiting_ = 0;
};

}  // namespace pipeline
