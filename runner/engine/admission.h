#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <unordered_map>

namespace pipeline {

// Decides which file may start, and when. A file is opened, waits for its bytes, runs, and ends.
// This is policy alone: the caller brings the threads and the lock.
class Admission {
 public:
  Admission(std::size_t files, std::size_t budget_bytes, std::size_t max_in_flight);

  // Raises the number of files that may be in flight; a smaller number changes nothing.
  void allow(std::size_t max_in_flight);

  std::optional<std::size_t> next_to_open();
  void opened(std::size_t file, std::size_t bytes);

  // In the order of opened(), so that small files cannot starve a large one. A file larger than the whole
  // budget runs when nothing else does.
  std::optional<std::size_t> next_to_run();

  // For a file at any point after next_to_open(), unless it is still waiting for next_to_run().
  void ended(std::size_t file);
  // In place of ended(). True if the file will be opened again and run alone; fewer run at once from then
  // on. False if it has had that chance.
  bool retry_after_out_of_memory(std::size_t file);

  // No more files are opened. Those that wait are still handed out, so that the caller can end them.
  void stop();

 private:
  struct Flight {
    std::size_t bytes = 0;
    bool running = false;
    std::size_t limit_before_retry = 0;  // Not 0 for a file that must run alone.
  };

  Flight remove(std::size_t file);

  std::size_t files_;
  std::size_t budget_bytes_;
  std::size_t max_in_flight_;
  std::size_t running_limit_;

  std::size_t next_file_ = 0;
  bool stopped_ = false;
  std::unordered_map<std::size_t, Flight> flights_;
  std::deque<std::size_t> to_reopen_;
  std::deque<std::size_t> waiting_;
  std::size_t running_ = 0;
  std::size_t running_bytes_ = 0;
  bool running_alone_ = false;
  std::size_t ended_since_limit_changed_ = 0;
};

}  // namespace pipeline
