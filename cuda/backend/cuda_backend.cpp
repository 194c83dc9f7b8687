#include "cuda/backend/cuda_backend.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <optional>
#include <thread>
#include <utility>

#include "cuda/backend/run_job.h"
#include "cuda/backend/transfer.h"
#include "cuda/runtime/error.h"
#include "runner/chain/cpu_backend.h"
#include "runner/chain/failure.h"
#include "runner/formats/device_forms.h"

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
  CudaBackend(HostPool& pool, const CudaOptions& options)
      : pool_(pool),
        options_(options),
        cpu_(make_cpu_backend(pool)),
        streams_left_(options.devices.size() * options.streams) {
    for (const CudaDevice& each : options.devices) {
      Device& device = devices_.emplace_back(each.index, options.device_memory, options.devices.size() == 1);
      device.cap_shared_memory(options.shared_memory);
      for (int stream = 0; stream < options.streams; ++stream) {
        threads_.emplace_back([this, &device, number = static_cast<int>(threads_.size())](
                                  const std::stop_token& stop) { serve(device, number, stop); });
      }
    }
  }

  std::string description() const override {
    if (uses_cpu()) return cpu_->description();
    std::string text;
    for (const CudaDevice& device : options_.devices) {
      text += (text.empty() ? "cuda:" : ", cuda:") + std::to_string(device.index) + " (" + device.name + ")";
    }
    return text;
  }

  // A job that runs in bands keeps its intermediates on the host.
  std::size_t working_bytes(const Plan& plan) const override {
    if (uses_cpu()) return cpu_->working_bytes(plan);
    std::size_t least = std::ranges::min(options_.devices, {}, &CudaDevice::memory_bytes).memory_bytes / 2;
    if (options_.device_memory != 0) least = std::min(least, options_.device_memory);
    return device_bytes_for(plan) > least ? intermediate_bytes(plan) : 0;
  }

  int concurrent_jobs() const override {
    if (uses_cpu()) return 0;
    return static_cast<int>(threads_.size() *
                            (has_met_jpeg_ && decodes_jpeg() ? kJpegBatch : kJobsForStream));
  }

  std::vector<Encoding> input_encodings() const override {
    if (uses_cpu()) return {};
    std::vector encodings = {Encoding::bmp_rows, Encoding::yuv};
    if (decodes_jpeg()) encodings.push_back(Encoding::jpeg);
    if (options_.uses_phased_codecs)
      encodings.insert(encodings.end(), kSharedEncodings.begin(), kSharedEncodings.end());
    return encodings;
  }

  std::vector<Encoding> encodings_wanted_now() const override {
    std::vector<Encoding> encodings = input_encodings();
    const std::scoped_lock lock(mutex_);
    // While the cards start, or each stream has a job waiting, the worker may as well decode.
    if (queue_.size() >= streams_started_) std::erase_if(encodings, is_shared_with_host);
    return encodings;
  }

  std::optional<int> first_cuda_device() const override {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(
        options_.devices, [&](const CudaDevice& each) { return !problems_.contains(each.index); });
    return found == options_.devices.end() ? std::nullopt : std::optional(found->index);
  }

  void submit(Job& job, std::function<void()> done) override {
    if (streams_left_ == 0) return run_without_cards({&job, std::move(done)});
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
    return !options_.uses_phased_codecs &&
           std::ranges::all_of(options_.devices, [this](const CudaDevice& device) {
             return device.compute_major >= 8 && device.name == options_.devices.front().name &&
                    !HardwareJpegDecoder::of_device(device.index).is_missing();
           });
  }

  static bool is_jpeg(const Entry& entry) { return entry.job->input.encoding == Encoding::jpeg; }

  bool uses_cpu() const { return streams_left_ == 0 && options_.may_use_cpu; }

  // Returns whether any other stream is left to take the jobs.
  bool leave_out(const Device& device, const std::string& cause) {
    const std::scoped_lock lock(mutex_);
    const std::string problem = device.name() + " could not be started: " + cause;
    if (problems_.try_emplace(device.index(), problem).second) untold_.push_back(problem);
    return --streams_left_ > 0;
  }

  void tell_of_left_out_cards(Job& job) {
    const std::scoped_lock lock(mutex_);
    for (const std::string& problem : std::exchange(untold_, {}))
      job.plan.notes.push_back(problem + (uses_cpu() ? "; the CPU goes on" : "; the run goes on without it"));
  }

  void run_without_cards(const Entry& entry) {
    Job& job = *entry.job;
    record_failure(job, [&] {
      if (!options_.may_use_cpu) {
        const std::scoped_lock lock(mutex_);
        throw JobError(JobFailure::Kind::device_fault,
                       problems_.begin()->second + "; pass --device auto or --device cpu");
      }
      tell_of_left_out_cards(job);
      decode_input_on_host(job, pool_);
      for (const auto& frame : job.frames) {
        const std::scoped_lock lock(frame->mutex);
        decode_on_host(frame->picture, pool_);
      }
    });
    if (job.failure) return entry.done();
    cpu_->submit(job, entry.done);
  }

  void serve(Device& device, int number, const std::stop_token& stop) {
    std::optional<StreamContext> context;
    try {
      context.emplace(device, pool_, number);
    } catch (const CudaError& error) {
      if (leave_out(device, error.what())) return;
      for (std::vector<Entry> entries; !(entries = next(0, stop)).empty();)
        run_without_cards(entries.front());
      return;
    }
    context->codecs().uses_phased = options_.uses_phased_codecs;
    ++streams_started_;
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
          try {
            if (!to_decode.empty()) decode_inputs(*context, to_decode);
            run_job(*context, job);
          } catch (const CudaError& error) {
            throw JobError(JobFailure::Kind::device_fault, device.name() + " failed: " + error.what());
          }
        });
        context->codecs().decoded.erase(&job);
        tell_of_left_out_cards(job);
        to_decode.clear();
        entry.done();
      }
    }
  }

  HostPool& pool_;
  CudaOptions options_;
  std::unique_ptr<Backend> cpu_;
  std::atomic<std::size_t> streams_left_;  // Those that have not failed to start.
  std::atomic<std::size_t> streams_started_ = 0;
  std::deque<Device> devices_;
  std::atomic<bool> has_met_jpeg_ = false;
  mutable std::mutex mutex_;
  std::map<int, std::string> problems_;  // By the card's index.
  std::vector<std::string> untold_;
  std::condition_variable_any has_work_;
  std::deque<Entry> queue_;
  std::vector<std::jthread> threads_;  // Last, so that they end before what they use.
};

}  // namespace

std::unique_ptr<Backend> make_cuda_backend(HostPool& pool, const CudaOptions& options) {
  return std::make_unique<CudaBackend>(pool, options);
}

}  // namespace pipeline
