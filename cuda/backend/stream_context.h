#pragma once

#include <string>
#include <vector>

#include "cuda/backend/device.h"
#include "cuda/backend/table_cache.h"
#include "cuda/codecs/codec_stream.h"
#include "runner/chain/backend.h"
#include "runner/chain/pass.h"

namespace pipeline {

// A stream on a device, used by one thread. Methods queue work unless they say that they wait.
class StreamContext final : public CudaContext {
 public:
  // With `streams` on the device, each keeps a share of its spare memory from job to job.
  StreamContext(Device& device, HostPool& host_pool, int number, int streams = 0);

  Device& device() const { return device_; }
  HostPool& host_pool() const { return host_pool_; }
  CodecStream& codecs() { return codecs_; }
  const std::string& track() const { return track_; }
  CUstream_st* stream() const override { return stream_.get(); }
  std::size_t shared_memory_limit() const override { return device_.shared_memory_limit(); }

  DeviceBuffer allocate(std::size_t bytes) { return memory_.allocate(bytes); }
  void* scratch(std::size_t bytes) override;
  const void* upload_bytes(const void* host, std::size_t bytes) override;
  const void* constant(const std::shared_ptr<const std::vector<std::byte>>& bytes) override {
    return device_.constants().find_or_upload(bytes, device_.pool());
  }

  void run_pass(const Pass& pass, const std::vector<ImageView>& inputs, const ImageView& output);

  // Runs all of a plan's passes. Of the plan's images, the result holds the outputs.
  std::vector<DeviceBuffer> run_passes(const Plan& plan, const std::vector<std::byte*>& inputs);

  // The work queued from here to the next mark counts as `phase`.
  void mark(Phase phase);
  // Sleeps until the stream is idle, and appends the marked spans.
  void wait(std::vector<Span>& spans);
  // In place of wait(), when nothing was queued after a codec's own wait.
  void append_spans(std::vector<Span>& spans);
  // After a failure: waits, so that the host buffers of queued copies can be freed, and forgets the marks.
  void drain() noexcept;

 private:
  Device& device_;
  HostPool& host_pool_;
  std::string track_;
  Stream stream_;
  StreamMemory memory_;
  CodecStream codecs_;
  std::vector<Event> events_;
  std::vector<Phase> marks_;
  std::vector<DeviceBuffer> scratch_;
  TableCache tables_;
};

}  // namespace pipeline
