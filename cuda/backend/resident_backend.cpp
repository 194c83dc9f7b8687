#include "cuda/backend/resident_backend.h"

#include <mutex>
#include <new>
#include <optional>

#include "cuda/backend/stream_context.h"
#include "cuda/backend/strided_copy.h"
#include "cuda/backend/transfer.h"
#include "cuda/runtime/error.h"
#include "runner/chain/failure.h"

namespace pipeline {
namespace {

// The thread is the caller's, so it gets its own device back.
class CurrentDevice {
 public:
  explicit CurrentDevice(int index) { check(cudaSetDevice(index)); }

 private:
  ContextScope callers_;
};

// It has a stream of its own, since cached tables and pooled memory outlive any stream of the caller's.
class CallersDevice final : public ResidentBackend {
 public:
  CallersDevice(HostPool& pool, int index) : pool_(pool), device_(index, 0) { device_.keep_callers_flags(); }

  std::string description() const override { return device_.name(); }
  std::size_t working_bytes(const Plan& /*plan*/) const override { return 0; }
  int concurrent_jobs() const override { return 0; }

  std::shared_ptr<std::byte> allocate(std::size_t bytes) override {
    std::shared_ptr<std::byte> memory;
    with_job_errors([&] {
      const CurrentDevice current(device_.index());
      void* data = nullptr;
      check(cudaMalloc(&data, bytes));
      // cudaFree() waits for every stream that may still read it.
      memory.reset(static_cast<std::byte*>(data), Destroy<cudaFree>{current_context()});
    });
    return memory;
  }

  void take_turn(void* stream, bool waits, const std::function<void()>& work) override {
    const std::scoped_lock lock(mutex_);
    with_job_errors([&] {
      const CurrentDevice current(device_.index());
      if (!context_) context_.emplace(device_, pool_, 0);
      if (!fence_) fence_ = make_event();
      order(static_cast<cudaStream_t>(stream), context_->stream());
      try {
        work();
        order(context_->stream(), static_cast<cudaStream_t>(stream));
      } catch (...) {
        // The caller may free its arrays now, and may need the memory that the pool holds.
        context_->drain();
        cudaMemPoolTrimTo(device_.pool(), 0);
        throw;
      }
      if (waits) check(cudaStreamSynchronize(context_->stream()));
    });
  }

  Picture allocate_picture(const ImageFormat& format) override {
    try {
      return {.format = format, .on_device = context_->allocate(format.bytes())};
    } catch (const CudaError& error) {
      // Any other exception would only leave a frame without this neighbour.
      if (error.code() == cudaErrorMemoryAllocation) throw std::bad_alloc();
      throw;
    }
  }

  void copy(const StridedCopy& copy) override { copy_on_device(copy, context_->stream()); }

  void download(Picture& picture) override {
    Job for_spans;
    bring_to_host(*context_, for_spans, picture);
  }

  void submit(Job& job, std::function<void()> done) override {
    job.device = device_.name();
    record_failure(job, [&] { with_job_errors([&] { queue(job); }); });
    done();
  }

 private:
  template <typename Work>
  void with_job_errors(const Work& work) const {
    try {
      work();
    } catch (const CudaError& error) {
      if (error.code() == cudaErrorMemoryAllocation)
        throw JobError(JobFailure::Kind::out_of_memory, device_.name() + " has no memory left");
      throw JobError(JobFailure::Kind::device_fault, device_.name() + " failed: " + error.what());
    }
  }

  void order(cudaStream_t earlier, cudaStream_t later) {
    check(cudaEventRecord(fence_.get(), earlier));
    check(cudaStreamWaitEvent(later, fence_.get(), 0));
  }

  void queue(Job& job) {
    if (job.plan.is_identity()) {
      const Picture& input = job.uses_input() ? job.input : job.frames.front()->picture;
      job.outputs.push_back({.format = input.format, .on_device = input.on_device});
      return;
    }
    std::vector<std::byte*> inputs;
    if (job.uses_input()) inputs.push_back(job.input.on_device.get());
    for (const auto& frame : job.frames) inputs.push_back(share_on_device(*context_, job, *frame));
    std::vector<DeviceBuffer> images = context_->run_passes(job.plan, inputs);
    for (const int image : job.plan.outputs)
      job.outputs.push_back({.format = job.plan.images[image], .on_device = std::move(images[image])});
  }

  HostPool& pool_;
  std::mutex mutex_;
  Device device_;
  std::optional<StreamContext> context_;
  Event fence_;
};

}  // namespace

std::unique_ptr<ResidentBackend> make_resident_backend(HostPool& pool, int device) {
  return std::make_unique<CallersDevice>(pool, device);
}

}  // namespace pipeline
