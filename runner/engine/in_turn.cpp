#include "runner/engine/in_turn.h"

#include <utility>

#include "runner/engine/frame_run.h"

namespace pipeline {

void run_in_turn(const Engine& engine, const Sequence& sequence, const std::function<void()>& after_frame) {
  std::size_t number = 0;
  while (std::optional<FrameWindow> window = sequence.source->next()) {
    if (!window->frame) continue;
    auto sink = sequence.sink->open(window->frame->source(), window->frame->description());
    if (!sink) continue;
    FrameRun run(engine, std::move(*window), std::move(sink));
    run.run_on_this_thread([](Backend& backend, Job& job) { backend.submit(job, [] {}); });
    run.append();
    sequence.sink->record(number++, run.record());
    after_frame();
  }
}

}  // namespace pipeline
