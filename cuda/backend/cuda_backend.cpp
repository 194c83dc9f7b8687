#include "cuda/backend/cuda_backend.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <optional>
#include <thread>
#include <utility>

#include "cuda/backend/decoder_card.h"
#include "cuda/backend/jpeg_batch.h"
#include "cuda/backend/run_job.h"
#include "cuda/backend/short_turns.h"
#include "cuda/backend/transfer.h"
#include "cuda/codecs/phases/batch.h"
#include "cuda/runtime/error.h"
#include "runner/chain/cpu_backend.h"
#include "runner/chain/failure.h"
#include "runner/formats/device_forms.h"

namespace pipeline {
namespace {

// A stream has one job or one batch in hand. Those behind it absorb the unevenness of reading and writing.
constexpr std::size_t kJobsForStream = 3;
constexpr std::size_t kJpegJobsForStream = kMostInBatch + 4;
// With their records, they fit the pinned buffer that a stream sends from.
constexpr std::size_t kMostFileBytesInBatch = CodecStream::kStagingBytes * 3 / 4;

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
      decoder_cards_.emplace_back(device);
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
    return static_cast<int>(threads_.size() * (has_met_jpeg_ ? kJpegJobsForStream : kJobsForStream));
  }

  std::vector<Encoding> input_encodings() const override {
    if (uses_cpu()) return {};
    return {Encoding::bmp_rows, Encoding::yuv,        Encoding::card_yuv,
            Encoding::jpeg,     Encoding::png_stream, Encoding::row_blocks};
  }

  bool is_behind() const override {
    // A card decodes JPEG a hundred times as fast as a core, so the host takes only the first few.
    if (streams_started_ == 0) return !has_met_jpeg_;
    const auto waits_to_inflate = [](const Entry& entry) {
      return is_shared_with_host(entry.job->input.encoding) && !is_jpeg(entry);
    };
    const std::scoped_lock lock(mutex_);
    return std::cmp_greater_equal(std::ranges::count_if(queue_, waits_to_inflate), streams_started_.load());
  }

  DecoderCard* decoder_card() override {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(
        options_.devices, [&](const CudaDevice& each) { return !problems_.contains(each.index); });
    return found == options_.devices.end() ? nullptr : &decoder_cards_[found - options_.devices.begin()];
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

  // One job, or JPEG files that take at most `batch_bytes` to decode together. None once the backend stops.
  std::vector<Entry> next(std::size_t batch_bytes, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (!has_work_.wait(lock, stop, [&] { return !queue_.empty(); })) return {};
    std::vector<Entry> entries;
    std::size_t bytes = 0;
    std::size_t file_bytes = 0;
    for (auto entry = queue_.begin(); entry != queue_.end() && entries.size() < kMostInBatch;
         entry = std::find_if(entry, queue_.end(), is_jpeg)) {
      bytes += codec_bytes(*entry->job);
      file_bytes += entry->job->input.bytes.size();
      const bool is_full = bytes > batch_bytes || file_bytes > kMostFileBytesInBatch;
      if (!entries.empty() && (!is_jpeg(entries.front()) || is_full)) break;
      entries.push_back(std::move(*entry));
      entry = queue_.erase(entry);
    }
    return entries;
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
    ask_for_short_turns();
    std::optional<StreamContext> context;
    try {
      context.emplace(device, pool_, number, options_.streams);
    } catch (const CudaError& error) {
      if (leave_out(device, error.what())) return;
      for (std::vector<Entry> entries; !(entries = next(0, stop)).empty();)
        run_without_cards(entries.front());
      return;
    }
    ++streams_started_;
    const std::size_t batch_bytes = device.spare_bytes() / options_.streams;
    for (std::vector<Entry> entries; !(entries = next(batch_bytes, stop)).empty();) run(*context, entries);
  }

  void run(StreamContext& context, const std::vector<Entry>& entries) {
    std::vector<Job*> jobs;
    for (const Entry& entry : entries) jobs.push_back(entry.job);
    std::vector<DeviceBuffer> inputs(jobs.size());
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      Job& job = *jobs[i];
      job.device = context.device().name();
      record_failure(job, [&] {
        // The first job bears the batch; should that fail, each of the others runs alone.
        try {
          if (i == 0 && jobs.size() > 1) inputs = start_jpeg_batch(context, jobs);
          if (job.outputs.empty()) run_job(context, job, std::move(inputs[i]));
        } catch (const CudaError& error) {
          throw JobError(JobFailure::Kind::device_fault, job.device + " failed: " + error.what());
        }
      });
      tell_of_left_out_cards(job);
      entries[i].done();
    }
  }

  HostPool& pool_;
  CudaOptions options_;
  std::unique_ptr<Backend> cpu_;
  std::atomic<std::size_t> streams_left_;  // Those that have not failed to start.
  std::atomic<std::size_t> streams_started_ = 0;
  std::deque<Device> devices_;
  std::deque<DeviceDecoderCard> decoder_cards_;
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
