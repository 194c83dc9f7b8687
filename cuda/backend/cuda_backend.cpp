#include "cuda/backend/cuda_backend.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <thread>

#include "cuda/backend/run_job.h"
#include "cuda/runtime/error.h"
#include "runner/backend/failure.h"

namespace pipeline {
namespace {

// Each lane has a thread of its own that sleeps while the device works, so no worker ever waits for a GPU.
// All take jobs from one queue: whichever frees first gets the next, and unequal cards balance themselves.
class CudaBackend final : public Backend {
 public:
  CudaBackend(HostPool& pool, const CudaOptions& options) : pool_(pool), options_(options) {
    for (const CudaDevice& each : options.devices) {
      Device& device = devices_.emplace_back(each.index, options.device_memory);
      for (int stream = 0; stream < options.streams; ++stream) {
        threads_.emplace_back([this, &device, number = static_cast<int>(threads_.size())](
                                  const std::stop_token& stop) { serve(device, number, stop); });
      }
    }
  }

  std::string description() const override {
    std::string text;
    for (const CudaDevice& device : options_.devices) {
      text += (text.empty() ? "cuda:" : ", cuda:") + std::to_string(device.index) + " (" + device.name + ")";
    }
    return text;
  }

  // A job that runs in bands keeps its intermediates on the host.
  std::size_t working_bytes(const Plan& plan) const override {
    std::size_t least = std::ranges::min(options_.devices, {}, &CudaDevice::memory_bytes).memory_bytes / 2;
    if (options_.device_memory != 0) least = std::min(least, options_.device_memory);
    return device_bytes_for(plan) > least ? intermediate_bytes(plan) : 0;
  }

  int lanes() const override { return static_cast<int>(threads_.size()); }

  void submit(Job& job, std::function<void()> done) override {
    {
      const std::scoped_lock lock(mutex_);
      queue_.push_back({&job, std::move(done)});
    }
    has_work_.notify_one();
  }

 private:
  struct Entry {
    Job* job;
    std::function<void()> done;
  };

  std::optional<Entry> next(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (!has_work_.wait(lock, stop, [&] { return !queue_.empty(); })) return {};
    Entry entry = std::move(queue_.front());
    queue_.pop_front();
    return entry;
  }

  void serve(Device& device, int number, const std::stop_token& stop) {
    std::optional<Lane> lane;
    std::string problem;
    try {
      lane.emplace(device, pool_, number);
    } catch (const CudaError& error) {
      problem = device.name() + " could not be started: " + error.what();
    }
    while (const std::optional<Entry> entry = next(stop)) {
      Job& job = *entry->job;
      job.device = device.name();
      record_failure(job, [&] {
        if (!lane) throw JobError(JobFailure::Kind::device_fault, problem);
        try {
          run_job(*lane, job);
        } catch (const CudaError& error) {
          throw JobError(JobFailure::Kind::device_fault, device.name() + " failed: " + error.what());
        }
      });
      entry->done();
    }
  }

  HostPool& pool_;
  CudaOptions options_;
  std::deque<Device> devices_;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<Entry> queue_;
  std::vector<std::jthread> threads_;  // Last, so that they end before what they use.
};

}  // namespace

std::unique_ptr<Backend> make_cuda_backend(HostPool& pool, const CudaOptions& options) {
  return std::make_unique<CudaBackend>(pool, options);
}

}  // namespace pipeline
