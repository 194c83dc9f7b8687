#include "cuda/backend/cuda_backend.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <optional>
#include <thread>

#include "cuda/backend/run_job.h"
#include "cuda/backend/transfer.h"
#include "cuda/runtime/error.h"
#include "runner/chain/failure.h"

namespace pipeline {
namespace {

// An H100 has seven JPEG engines.
constexpr std::size_t kJpegBatch = 28;
// Otherwise a stream has one job in hand, and two behind it absorb the unevenness of reading and writing.
constexpr std::size_t kJobsForStream = 3;

// Each stream has a thread of its own that sleeps while the device works, so no worker ever waits for a GPU.
// All take jobs from one queue: whichever frees first gets the next, and unequal cards balance themselves.
class CudaBackend final : public Backend {
 public:
  CudaBackend(HostPool& pool, const CudaOptions& options) : pool_(pool), options_(options) {
    for (const CudaDevice& each : options.devices) {
      Device& device = devices_.emplace_back(each.index, options.device_memory, options.devices.size() == 1);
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

  int concurrent_jobs() const override {
    return static_cast<int>(threads_.size() *
                            (has_met_jpeg_ && decodes_jpeg() ? kJpegBatch : kJobsForStream));
  }

  std::vector<Encoding> input_encodings() const override {
    if (decodes_jpeg()) return {Encoding::bmp_rows, Encoding::yuv, Encoding::jpeg};
    return {Encoding::bmp_rows, Encoding::yuv};
  }

  std::optional<int> first_cuda_device() const override { return options_.devices.front().index; }

  void submit(Job& job, std::function<void()> done) override {
    {
      const std::scoped_lock lock(mutex_);
      if (job.input.encoding == Encoding::jpeg) has_met_jpeg_ = true;
      queue_.push_back({&job, std::move(done)});
    }
    has_work_.notify_one();
  }

 private:
  struct Entry {
    Job* job;
    std::function<void()> done;
  };

  // One job, or a run of JPEG files whose pixels take at most `batch_bytes`. None once the backend stops.
  std::vector<Entry> next(std::size_t batch_bytes, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (!has_work_.wait(lock, stop, [&] { return !queue_.empty(); })) return {};
    std::vector<Entry> entries;
    for (std::size_t bytes = 0; !queue_.empty() && entries.size() < kJpegBatch; queue_.pop_front()) {
      const Picture& input = queue_.front().job->input;
      bytes += input.format.bytes();
      const bool joins =
          is_jpeg(queue_.front()) && bytes <= batch_bytes && !entries.empty() && is_jpeg(entries.front());
      if (!entries.empty() && !joins) break;
      entries.push_back(std::move(queue_.front()));
    }
    return entries;
  }

  // Only when all cards are alike, or a file's pixels would depend on which one was free. None before
  // Ampere has JPEG engines.
  bool decodes_jpeg() const {
    return std::ranges::all_of(options_.devices, [this](const CudaDevice& device) {
      return device.compute_major >= 8 && device.name == options_.devices.front().name &&
             !HardwareJpegDecoder::of_device(device.index).is_missing();
    });
  }

  static bool is_jpeg(const Entry& entry) { return entry.job->input.encoding == Encoding::jpeg; }

  void serve(Device& device, int number, const std::stop_token& stop) {
    std::optional<StreamContext> context;
    std::string problem;
    try {
      context.emplace(device, pool_, number);
    } catch (const CudaError& error) {
      problem = device.name() + " could not be started: " + error.what();
    }
    // The streams' batches together stay within the tenth of the device's memory that jobs leave free.
    const std::size_t batch_bytes = device.capacity() / 10 / options_.streams;
    for (std::vector<Entry> entries; !(entries = next(batch_bytes, stop)).empty();) {
      std::vector<Job*> to_decode;
      for (const Entry& entry : entries) {
        if (is_jpeg(entry)) to_decode.push_back(entry.job);
      }
      for (const Entry& entry : entries) {
        Job& job = *entry.job;
        job.device = device.name();
        record_failure(job, [&] {
          // The first job bears the batch; should that fail, the others are decoded on the host.
          if (!context) throw JobError(JobFailure::Kind::device_fault, problem);
          try {
            if (!to_decode.empty()) decode_inputs(*context, to_decode);
            run_job(*context, job);
          } catch (const CudaError& error) {
            throw JobError(JobFailure::Kind::device_fault, device.name() + " failed: " + error.what());
          }
        });
        if (context) context->codecs().decoded.erase(&job);
        to_decode.clear();
        entry.done();
      }
    }
  }

  HostPool& pool_;
  CudaOptions options_;
  std::deque<Device> devices_;
  std::atomic<bool> has_met_jpeg_ = false;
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
