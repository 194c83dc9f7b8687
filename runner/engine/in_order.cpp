#include "runner/engine/in_order.h"

#include <tbb/global_control.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <exception>

namespace pipeline {

void run_in_order(const std::function<std::unique_ptr<OrderedTask>()>& next, int threads, int sleepers,
                  std::size_t in_flight) {
  using Token = std::shared_ptr<OrderedTask>;
  // Kept and not thrown: TBB leaks the tokens of a pipeline that an exception cancels.
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  const auto attempt = [&](const auto& step) {
    if (has_failed) return;
    try {
      tbb::this_task_arena::isolate(step);
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  };
  const auto make = [&](tbb::flow_control& control) {
    Token task;
    attempt([&] { task = next(); });
    if (!task) control.stop();
    return task;
  };
  const auto work = [&](Token task) {
    attempt([&] { task->work(); });
    return task;
  };
  const auto finish = [&](const Token& task) { attempt([&] { task->finish(); }); };
  const tbb::global_control parallelism(tbb::global_control::max_allowed_parallelism, threads + sleepers);
  tbb::task_arena(threads + sleepers).execute([&] {
    tbb::parallel_pipeline(in_flight,
                           tbb::make_filter<void, Token>(tbb::filter_mode::serial_in_order, make) &
                               tbb::make_filter<Token, Token>(tbb::filter_mode::parallel, work) &
                               tbb::make_filter<Token, void>(tbb::filter_mode::serial_in_order, finish));
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace pipeline
