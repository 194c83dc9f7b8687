#include "runner/engine/scheduler.h"

#include <tbb/flow_graph.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <mutex>
#include <new>
#include <thread>
#include <unordered_map>
#include <vector>

#include "runner/engine/admission.h"

namespace pipeline {
namespace {

struct Flight {
  std::size_t file = 0;
  std::unique_ptr<Task> task;
  Job job;
};

// Enough to keep every thread and lane busy, and no more: peak memory does not grow with the batch.
std::size_t files_in_flight(const ScheduleOptions& options, const Backend& backend) {
  return options.threads + backend.concurrent_jobs() + std::max(2, options.threads / 4);
}

// open -> (admission) -> read -> backend -> write. A failure travels in the job, since an exception would
// cancel the whole graph.
class FlowGraph {
 public:
  FlowGraph(std::size_t count, const TaskFactory& make_task, Backend& backend, const ScheduleOptions& options,
            std::atomic<bool>& stop)
      : make_task_(make_task),
        backend_(backend),
        options_(options),
        stop_(stop),
        admission_(count, options.budget_bytes, files_in_flight(options, backend)),
        open_(graph_, tbb::flow::unlimited, [this](Flight* flight) { open(*flight); }),
        // One node: the thread that decoded a file submits it, while the pixels are in its cache. A
        // lightweight successor would run under its predecessor's lock, and so filter one file at a time.
        filter_(graph_, tbb::flow::unlimited,
                [this](Flight* flight, FilterNode::gateway_type& gateway) {
                  read(*flight);
                  filter(*flight, gateway);
                }),
        write_(graph_, tbb::flow::unlimited, [this](Flight* flight) { write(*flight); }) {
    tbb::flow::make_edge(filter_, write_);
  }

  void run() {
    advance([] {});
    graph_.wait_for_all();
    // A backend's thread may still be inside release_wait(), which uses the graph after it wakes us.
    while (callbacks_pending_ != 0) std::this_thread::yield();
  }

 private:
  using FilterNode = tbb::flow::async_node<Flight*, Flight*>;

  // Isolated: a thread that waits inside a nested parallel loop would otherwise take up another whole
  // file, and hold this one's memory until that is done.
  template <typename Step>
  void attempt(Job& job, const Step& step) {
    if (!job.failure && stop_) job.failure = {JobFailure::Kind::cancelled};
    if (job.failure) return;
    try {
      tbb::this_task_arena::isolate(step);
    } catch (const std::bad_alloc&) {
      job.failure = {JobFailure::Kind::out_of_memory};
    } catch (const std::exception& error) {
      job.failure = {JobFailure::Kind::file, error.what()};
    }
  }

  void open(Flight& flight) {
    flight.job.cancelled = &stop_;
    flight.task = make_task_(flight.file);
    std::size_t bytes = 0;
    attempt(flight.job, [&] { bytes = flight.task->open(flight.job); });
    if (flight.job.failure) {
      end(flight);
    } else {
      advance([&] { admission_.opened(flight.file, bytes); });
    }
  }

  void read(Flight& flight) {
    attempt(flight.job, [&] { flight.task->read(flight.job); });
  }

  void filter(Flight& flight, FilterNode::gateway_type& gateway) {
    Job& job = flight.job;
    if (!job.failure && stop_) job.failure = {JobFailure::Kind::cancelled};
    if (job.failure || job.plan.is_identity()) {
      job.outputs.push_back(std::move(job.input));
      gateway.try_put(&flight);
      return;
    }
    ++callbacks_pending_;
    gateway.reserve_wait();
    tbb::this_task_arena::isolate([&] {
      backend_.submit(job, [this, &flight, &gateway] {
        gateway.try_put(&flight);
        gateway.release_wait();
        --callbacks_pending_;
      });
    });
  }

  void write(Flight& flight) {
    flight.job.input = {};
    flight.job.frames.clear();
    bool has_more = false;
    attempt(flight.job, [&] { has_more = flight.task->collect(flight.job); });
    if (has_more) {
      filter_.try_put(&flight);
      return;
    }
    attempt(flight.job, [&] { flight.task->write(flight.job); });
    end(flight);
  }

  void end(Flight& flight) {
    using Kind = JobFailure::Kind;
    const std::size_t file = flight.file;
    const std::unique_ptr<Task> task = std::move(flight.task);
    Job job = std::move(flight.job);
    job.input = {};
    job.frames.clear();
    job.outputs.clear();

    const auto failed_with = [&job](Kind kind) { return job.failure && job.failure->kind == kind; };
    const bool out_of_memory = failed_with(Kind::out_of_memory);
    const bool ends_run = failed_with(Kind::device_fault) || (options_.fail_fast && failed_with(Kind::file));
    if (ends_run) stop_ = true;
    bool retried = false;
    advance([&] {
      flights_.erase(file);
      if (out_of_memory) {
        retried = admission_.retry_after_out_of_memory(file);
        if (options_.fail_fast && !retried) stop_ = true;
      } else {
        admission_.ended(file);
      }
    });
    if (retried || failed_with(Kind::cancelled)) return;
    if (job.failure && out_of_memory)
      job.failure->message = "out of memory, even with no other file in flight";
    task->finish(job);
  }

  // Makes a change to the admission under its lock, then starts whatever that allows.
  template <typename Change>
  void advance(const Change& change) {
    std::vector<Flight*> to_open;
    std::vector<Flight*> to_read;
    {
      const std::scoped_lock lock(mutex_);
      change();
      admission_.allow(files_in_flight(options_, backend_));
      if (stop_) admission_.stop();
      while (const auto file = admission_.next_to_open()) {
        to_open.push_back(&flights_.emplace(*file, Flight{*file}).first->second);
      }
      while (const auto file = admission_.next_to_run()) to_read.push_back(&flights_.at(*file));
    }
    // A thread takes its own newest task first.
    std::ranges::reverse(to_open);
    for (Flight* flight : to_open) open_.try_put(flight);
    for (Flight* flight : to_read) filter_.try_put(flight);
  }

  const TaskFactory& make_task_;
  Backend& backend_;
  ScheduleOptions options_;
  std::atomic<bool>& stop_;
  std::atomic<int> callbacks_pending_{0};

  std::mutex mutex_;
  Admission admission_;
  std::unordered_map<std::size_t, Flight> flights_;

  tbb::flow::graph graph_;
  tbb::flow::function_node<Flight*> open_;
  FilterNode filter_;
  tbb::flow::function_node<Flight*> write_;
};

}  // namespace

void run_tasks(std::size_t count, const TaskFactory& make_task, Backend& backend,
               const ScheduleOptions& options, std::atomic<bool>& stop) {
  // TBB would otherwise cap the arena at the number of cores.
  const tbb::global_control parallelism(tbb::global_control::max_allowed_parallelism, options.threads);
  tbb::task_arena(options.threads).execute([&] {
    FlowGraph(count, make_task, backend, options, stop).run();
  });
}

}  // namespace pipeline
