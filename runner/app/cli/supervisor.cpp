#include "runner/app/cli/supervisor.h"

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "runner/app/cli/commands.h"

namespace pipeline {
namespace {

std::atomic<bool> stop_requested{false};
std::atomic<int> first_signal{0};

void on_signal(int number) {
  int none = 0;
  first_signal.compare_exchange_strong(none, number);
  stop_requested = true;
}

void catch_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const bool under_nohup = std::signal(number, on_signal) == SIG_IGN && number == SIGHUP;
    if (under_nohup) std::signal(number, SIG_IGN);
  }
  // A file-size limit then comes back as a failed write.
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace

std::atomic<bool>& stop_flag() { return stop_requested; }

int caught_signal() { return first_signal; }

void supervise(const std::function<void()>& work, const std::function<void()>& tick,
               const std::function<void()>& give_up) {
  catch_signals();
  const std::jthread watcher([&](const std::stop_token& work_ended) {
    constexpr auto kTick = std::chrono::milliseconds(100);
    int ticks_of_grace = 10;
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleep;
    while (!sleep.wait_for(lock, work_ended, kTick, [&] { return work_ended.stop_requested(); })) {
      tick();
      if (caught_signal() != 0 && --ticks_of_grace == 0) {
        give_up();
        std::_Exit(kSignalBase + caught_signal());
      }
    }
  });
  work();
}

}  // namespace pipeline
