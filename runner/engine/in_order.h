#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace pipeline {

// One frame of a stream.
class OrderedTask {
 public:
  virtual ~OrderedTask() = default;

  // Beside other tasks. It may sleep while a device works.
  virtual void work() = 0;
  // One task at a time, in the order in which they were made.
  virtual void finish() = 0;
};

// Takes tasks from `next`, one call at a time, until it gives null, with at most `in_flight` unfinished.
// `sleepers` threads beyond `threads` keep a device busy. The first exception ends the stream and is thrown
// from here.
void run_in_order(const std::function<std::unique_ptr<OrderedTask>()>& next, int threads, int sleepers,
                  std::size_t in_flight);

}  // namespace pipeline
