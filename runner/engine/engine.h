#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "runner/chain/chain.h"
#include "runner/engine/frame_cache.h"
#include "runner/engine/sink.h"

// Source -> chain -> sink, for every kind of input and output.
namespace pipeline {

struct ScheduleOptions {
  int threads = 1;
  std::size_t budget_bytes = 0;
  bool fail_fast = false;
};

struct Engine {
  const Chain& chain;
  // Each frame goes through the chain on each of them. More than one is for comparing their results.
  std::vector<Backend*> backends;
  HostPool& pool;
  ScheduleOptions options;
};

// Frames that succeed or fail together.
struct Sequence {
  std::unique_ptr<SequenceSource> source;
  std::unique_ptr<SequenceSink> sink;  // Destroyed first, since it may refer to the source.
  bool can_start_again = true;
};

struct Sequences {
  std::size_t count = 0;
  // Called on any thread, and again for a sequence that is retried. It must not throw.
  std::function<Sequence(std::size_t index)> make;
  // Such a sequence holds memory and threads that admission cannot count, so only a few are open at a time.
  std::function<bool(std::size_t index)> is_long = [](std::size_t) { return false; };
};

// Takes the sequences through the chain, overlapped, and returns when none is in flight. Set `stop` from any
// thread or a signal handler to end early. A device fault sets it too, and with fail_fast so does any
// failure.
void run_sequences(const Engine& engine, const Sequences& sequences, std::atomic<bool>& stop);

}  // namespace pipeline
