#include "runner/schedule/in_order.h"

#include <tbb/global_control.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

namespace pipeline {

void run_in_order(const std::function<std::unique_ptr<OrderedTask>()>& next, int threads, int sleepers,
                  std::size_t in_flight) {
  using Token = std::shared_ptr<OrderedTask>;
  const auto make = [&](tbb::flow_control& control) {
    Token task = next();
    if (!task) control.stop();
    return task;
  };
  const auto work = [](Token task) {
    tbb::this_task_arena::isolate([&] { task->work(); });
    return task;
  };
  const tbb::global_control parallelism(tbb::global_control::max_allowed_parallelism, threads + sleepers);
  tbb::task_arena(threads + sleepers).execute([&] {
    tbb::parallel_pipeline(in_flight,
                           tbb::make_filter<void, Token>(tbb::filter_mode::serial_in_order, make) &
                               tbb::make_filter<Token, Token>(tbb::filter_mode::parallel, work) &
                               tbb::make_filter<Token, void>(tbb::filter_mode::serial_in_order,
                                                             [](const Token& task) { task->finish(); }));
  });
}

}  // namespace pipeline
