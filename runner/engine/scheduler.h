#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>

#include "runner/chain/backend.h"

namespace pipeline {

// The host's part of one file. The steps run in order, each on any thread; an exception fails this file.
class Task {
 public:
  virtual ~Task() = default;

  // Sets job.plan from the file's header, and returns the most host memory that the file will take.
  virtual std::size_t open(Job& job) = 0;
  // Sets job.input.
  virtual void read(Job& job) = 0;
  // Looks at job.outputs. True sends the job through read() and the backend again, for the file's next
  // volume.
  virtual bool collect(Job& /*job*/) { return false; }
  // Takes job.outputs.
  virtual void write(Job& job) = 0;
  // The file is done, or job.failure says why not. Not called for a file that the run's end cut short.
  virtual void finish(Job& job) = 0;
};

struct ScheduleOptions {
  int threads = 1;
  std::size_t budget_bytes = 0;
  bool fail_fast = false;
};

// Called on any thread; again for a file that is retried.
using TaskFactory = std::function<std::unique_ptr<Task>(std::size_t file)>;

// Takes files 0 to count - 1 through their tasks and the backend, overlapped, and returns when none is in
// flight. Set `stop` from any thread or a signal handler to end early. A device fault sets it too, and
// with fail_fast so does any failure.
void run_tasks(std::size_t count, const TaskFactory& make_task, Backend& backend,
               const ScheduleOptions& options, std::atomic<bool>& stop);

}  // namespace pipeline
