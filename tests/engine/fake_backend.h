#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "runner/chain/backend.h"

namespace pipeline {

// Devices of unequal speed that take jobs from one queue, and so finish them out of order.
class FakeBackend final : public Backend {
 public:
  struct Device {
    int streams = 1;
    int slowness = 1;
  };

  using Work = std::function<void(Job& job, int slowness)>;

  FakeBackend(const std::vector<Device>& devices, Work work) : work_(std::move(work)) {
    for (std::size_t i = 0; i < devices.size(); ++i) {
      for (int stream = 0; stream < devices[i].streams; ++stream) {
        streams_.emplace_back([this, i, slowness = devices[i].slowness](const std::stop_token& stop) {
          serve(stop, "fake:" + std::to_string(i), slowness);
        });
      }
    }
  }

  std::string description() const override { return "fake"; }
  std::size_t working_bytes(const Plan& /*plan*/) const override { return 0; }
  int concurrent_jobs() const override { return static_cast<int>(streams_.size()); }

  // With no devices, the job runs inside the call, as on the CPU.
  void submit(Job& job, std::function<void()> done) override {
    if (streams_.empty()) {
      work_(job, 1);
      return done();
    }
    const std::scoped_lock lock(mutex_);
    queue_.emplace_back(&job, std::move(done));
    queued_.notify_one();
  }

 private:
  void serve(const std::stop_token& stop, const std::string& name, int slowness) {
    std::unique_lock lock(mutex_);
    while (queued_.wait(lock, stop, [this] { return !queue_.empty(); })) {
      const auto [job, done] = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      job->device = name;
      work_(*job, slowness);
      done();
      lock.lock();
    }
  }

  Work work_;
  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::deque<std::pair<Job*, std::function<void()>>> queue_;
  std::vector<std::jthread> streams_;
};

}  // namespace pipeline
