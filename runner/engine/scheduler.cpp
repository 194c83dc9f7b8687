// The one scheduler.

#include <tbb/flow_graph.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <thread>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "runner/chain/failure.h"
#include "runner/engine/frame_run.h"

namespace pipeline {
namespace {

using Kind = JobFailure::Kind;

struct OpenSequence;

struct Flight {
  OpenSequence& owner;
  std::size_t number = 0;
  std::unique_ptr<FrameRun> run;
  bool has_read = false;
  bool has_job = false;
  bool is_written = false;  // Under the scheduler's lock.
};

struct OpenSequence {
  explicit OpenSequence(std::size_t its_index) : index(its_index) {}

  std::size_t index;
  Sequence parts;
  bool is_retry = false;
  std::size_t pulled = 0;
  std::atomic<bool> has_failed = false;

  // Under the scheduler's lock.
  std::list<Flight> flights;  // In order.
  bool is_appending = false;
  std::optional<SequenceFailure> failure;
};

// Enough to keep every thread and stream busy, and no more: peak memory does not grow with the batch.
std::size_t frames_in_flight(const Engine& engine) {
  std::size_t frames = engine.options.threads + std::max(2, engine.options.threads / 4);
  for (const Backend* backend : engine.backends) frames += backend->concurrent_jobs();
  return frames;
}

Admission::Limits limits_for(const Engine& engine) {
  return {engine.options.budget_bytes, frames_in_flight(engine),
          std::clamp<std::size_t>(engine.options.threads / 4, 2, 4)};
}

// A fault outranks a frame's own failure, and that a cancellation. Among equals, the earlier frame's counts.
bool outranks(const SequenceFailure& a, const SequenceFailure& b) {
  const auto rank = [](const SequenceFailure& each) {
    return std::tuple(each.failure.kind != Kind::device_fault, each.failure.kind == Kind::cancelled,
                      each.frame);
  };
  return rank(a) < rank(b);
}

// pull -> (admission) -> read -> backend, for each job -> write -> (order) -> append. A failure travels as a
// value, since an exception would cancel the whole graph.
class Scheduler {
 public:
  Scheduler(const Engine& engine, const Sequences& sequences, std::atomic<bool>& stop)
      : engine_(engine),
        sequences_(sequences),
        stop_(stop),
        admission_(sequences.count, limits_for(engine), sequences.is_long),
        pull_(graph_, tbb::flow::unlimited, [this](OpenSequence* sequence) { pull(*sequence); }),
        // One node: the thread that decoded a frame submits it, while the pixels are in its cache. A
        // lightweight successor would run under its predecessor's lock, and so filter one frame at a time.
        filter_(graph_, tbb::flow::unlimited,
                [this](Flight* flight, FilterNode::gateway_type& gateway) { filter(*flight, gateway); }),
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

  void fail(OpenSequence& sequence, SequenceFailure failure) {
    const Kind kind = failure.failure.kind;
    if (kind == Kind::device_fault || (kind == Kind::file && engine_.options.fail_fast)) stop_ = true;
    const std::scoped_lock lock(mutex_);
    if (!sequence.failure || outranks(failure, *sequence.failure)) sequence.failure = std::move(failure);
    sequence.has_failed = true;
  }

  // Isolated: a thread that waits inside a nested parallel loop would otherwise take up another whole
  // frame, and hold this one's memory until that is done.
  template <typename Step>
  bool attempt(OpenSequence& sequence, std::size_t frame, const Step& step) {
    if (sequence.has_failed) return false;
    const std::optional<JobFailure> failure = failure_of([&] { tbb::this_task_arena::isolate(step); });
    if (failure) fail(sequence, {*failure, frame});
    return !failure;
  }

  void throw_if_stopped() const {
    if (stop_) throw JobError(Kind::cancelled, "cancelled");
  }

  // Null at the end. Frames that the sink does not want are passed over.
  std::unique_ptr<FrameRun> next_frame(const Sequence& parts, bool& is_last) const {
    while (!is_last) {
      throw_if_stopped();
      std::optional<FrameWindow> window = parts.source->next();
      if (!window) break;
      if (!window->frame) continue;
      is_last = window->is_last;
      if (auto sink = parts.sink->open(window->frame->source(), window->frame->description()))
        return std::make_unique<FrameRun>(engine_, std::move(*window), std::move(sink));
    }
    return nullptr;
  }

  void pull(OpenSequence& sequence) {
    if (!sequence.parts.source) sequence.parts = sequences_.make(sequence.index);
    std::unique_ptr<FrameRun> run;
    MemoryNeed need;
    bool is_last = false;
    std::vector<Span> spans;
    const bool has_succeeded = attempt(sequence, sequence.pulled, [&] {
      const ScopedSpan span(spans, Phase::read);
      run = next_frame(sequence.parts, is_last);
      if (run) need = run->memory();
    });
    if (!has_succeeded || !run) {
      run.reset();
      bool is_over = false;
      advance([&] { is_over = admission_.pulled_nothing(sequence.index); });
      if (is_over) end(sequence);
      return;
    }
    run->record().spans = std::move(spans);
    advance([&] {
      sequence.flights.push_back({sequence, sequence.pulled++, std::move(run)});
      admission_.pulled(sequence.index, need, is_last);
    });
  }

  // Half the cores stay free of a device's decoding, or the threads that feed it would wait for their turn.
  void read(Flight& flight) {
    const bool may_relieve_backend = 2 * readers_++ < engine_.options.threads;
    attempt(flight.owner, flight.number, [&] {
      throw_if_stopped();
      flight.run->read(may_relieve_backend);
    });
    --readers_;
  }

  void filter(Flight& flight, FilterNode::gateway_type& gateway) {
    FrameRun& run = *flight.run;
    FrameRun::Step step = FrameRun::Step::write;
    if (!std::exchange(flight.has_read, true)) read(flight);
    attempt(flight.owner, flight.number, [&] {
      throw_if_stopped();
      step = run.next_step();
    });
    flight.has_job = step == FrameRun::Step::run_job;
    if (step == FrameRun::Step::wait)
      return run.when_unblocked([this, &flight] { filter_.try_put(&flight); });
    if (!flight.has_job) {
      gateway.try_put(&flight);
      return;
    }
    run.job().cancelled = &stop_;
    ++callbacks_pending_;
    gateway.reserve_wait();
    tbb::this_task_arena::isolate([&] {
      run.backend().submit(run.job(), [this, &flight, &gateway] {
        gateway.try_put(&flight);
        gateway.release_wait();
        --callbacks_pending_;
      });
    });
  }

  void write(Flight& flight) {
    FrameRun& run = *flight.run;
    if (flight.has_job) {
      if (std::optional<JobFailure>& failure = run.job().failure) {
        if (&run.backend() != engine_.backends.front())
          failure->message = run.backend().description() + ": " + failure->message;
        run.record().device = run.job().device;
        fail(flight.owner, {*failure, flight.number});
      }
      bool is_filtered = false;
      if (attempt(flight.owner, flight.number, [&] { is_filtered = run.collect(); }) && !is_filtered) {
        filter_.try_put(&flight);
        return;
      }
    }
    attempt(flight.owner, flight.number, [&] {
      throw_if_stopped();
      run.write();
    });
    run.release();
    append_in_order(flight);
  }

  // Whichever thread finds the sequence's oldest frame written appends it, and then those behind it.
  void append_in_order(Flight& written) {
    OpenSequence& sequence = written.owner;
    Flight* next = nullptr;
    const auto find_next = [&] {
      next = !sequence.flights.empty() && sequence.flights.front().is_written ? &sequence.flights.front()
                                                                              : nullptr;
      sequence.is_appending = next != nullptr;
    };
    {
      const std::scoped_lock lock(mutex_);
      written.is_written = true;
      if (!sequence.is_appending) find_next();
    }
    bool is_over = false;
    while (next != nullptr) {
      attempt(sequence, next->number, [&] { next->run->append(); });
      sequence.parts.sink->record(next->number, next->run->record());
      next->run.reset();
      advance([&] {
        sequence.flights.pop_front();
        is_over = admission_.frame_ended(sequence.index);
        find_next();
      });
    }
    if (is_over) end(sequence);
  }

  void end(OpenSequence& sequence) {
    attempt(sequence, 0, [&] { sequence.parts.sink->commit(); });
    const std::size_t index = sequence.index;
    std::optional<SequenceFailure> failure = std::move(sequence.failure);
    if (failure && failure->failure.kind == Kind::out_of_memory && !sequence.parts.can_start_again) {
      failure->failure = {Kind::file,
                          "out of memory, and a pipe cannot start again; lower --memory or --threads"};
      if (engine_.options.fail_fast) stop_ = true;
    }
    const bool is_out_of_memory = failure && failure->failure.kind == Kind::out_of_memory;
    if (!is_out_of_memory || sequence.is_retry) {
      if (is_out_of_memory) {
        failure->failure.message = "out of memory, even with no other file in flight";
        if (engine_.options.fail_fast) stop_ = true;
      }
      sequence.parts.sink->finish(failure);
    }
    // Closed before its memory is given to others.
    sequence.parts.sink.reset();
    sequence.parts.source.reset();
    advance([&] {
      open_.erase(index);
      if (!is_out_of_memory) return admission_.ended(index);
      if (admission_.retry_after_out_of_memory(index))
        open_.try_emplace(index, index).first->second.is_retry = true;
    });
  }

  // Makes a change to the admission under its lock, then starts whatever that allows.
  template <typename Change>
  void advance(const Change& change) {
    std::vector<OpenSequence*> to_pull;
    std::vector<Flight*> to_read;
    {
      const std::scoped_lock lock(mutex_);
      change();
      admission_.allow(frames_in_flight(engine_));
      if (stop_) admission_.stop();
      while (const auto index = admission_.next_to_run()) to_read.push_back(&open_.at(*index).flights.back());
      while (const auto index = admission_.next_to_pull())
        to_pull.push_back(&open_.try_emplace(*index, *index).first->second);
    }
    // A thread takes its own newest task first.
    std::ranges::reverse(to_pull);
    for (OpenSequence* sequence : to_pull) pull_.try_put(sequence);
    for (Flight* flight : to_read) filter_.try_put(flight);
  }

  const Engine& engine_;
  const Sequences& sequences_;
  std::atomic<bool>& stop_;
  std::atomic<int> callbacks_pending_{0};
  std::atomic<int> readers_{0};

  std::mutex mutex_;
  Admission admission_;
  std::unordered_map<std::size_t, OpenSequence> open_;

  tbb::flow::graph graph_;
  tbb::flow::function_node<OpenSequence*> pull_;
  FilterNode filter_;
  tbb::flow::function_node<Flight*> write_;
};

}  // namespace

void run_sequences(const Engine& engine, const Sequences& sequences, std::atomic<bool>& stop) {
  // TBB would otherwise cap the arena at the number of cores.
  const tbb::global_control parallelism(tbb::global_control::max_allowed_parallelism, engine.options.threads);
  tbb::task_arena(engine.options.threads).execute([&] { Scheduler(engine, sequences, stop).run(); });
}

}  // namespace pipeline
