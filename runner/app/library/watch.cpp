#include "runner/app/library/watch.h"

#include <chrono>
#include <future>

#include "runner/app/library/errors.h"

namespace pipeline {

void watch(const RunControl& control, const std::function<void(std::atomic<bool>& stop)>& work,
           const std::function<RunProgress()>& progress) {
  std::atomic<bool> stop = false;
  const std::stop_callback pass_on(control.stop, [&stop] { stop = true; });
  std::future<void> working =
      with_public_errors([&] { return std::async(std::launch::async, [&] { work(stop); }); });
  if (control.on_progress) {
    constexpr auto kTick = std::chrono::milliseconds(100);
    try {
      do {
        control.on_progress(progress());
      } while (working.wait_for(kTick) != std::future_status::ready);
    } catch (...) {
      stop = true;
      throw;  // The future's destructor waits for the work.
    }
  }
  with_public_errors([&] { working.get(); });
  if (control.on_progress) control.on_progress(progress());
}

}  // namespace pipeline
