#include "cuda/backend/stream_context.h"

#include <algorithm>

#include "cuda/runtime/error.h"

namespace pipeline {

namespace {

constexpr std::size_t kMostIdleBytes = std::size_t{512} << 20;

Stream make_stream_on(Device& device) {
  device.attach();
  return make_stream();
}

}  // namespace

StreamContext::StreamContext(Device& device, HostPool& host_pool, int number, int streams)
    : device_(device),
      host_pool_(host_pool),
      track_(device.name() + " stream " + std::to_string(number)),
      stream_(make_stream_on(device)),
      memory_(stream_.get(), device.pool(),
              streams == 0 ? 0 : std::min(kMostIdleBytes, device.spare_bytes() / streams)),
      codecs_(memory_, host_pool) {}

void* StreamContext::scratch(std::size_t bytes) { return scratch_.emplace_back(allocate(bytes)).get(); }

const void* StreamContext::upload_bytes(const void* host, std::size_t bytes) {
  return tables_.find_or_upload({static_cast<const std::byte*>(host), bytes}, device_.pool(), stream());
}

void StreamContext::run_pass(const Pass& pass, const std::vector<ImageView>& inputs,
                             const ImageView& output) {
  const auto upload_tables = [&](PixelProgram& program) {
    for (Instruction& instruction : std::span(program.code, program.size)) {
      if (instruction.table == nullptr) continue;
      instruction.table = static_cast<const float*>(
          upload_bytes(instruction.table, sizeof(float) * instruction.table_floats()));
    }
  };
  Operands operands = pass.bind(inputs, output);
  for (Source& source : operands.sources) upload_tables(source.prologue);
  upload_tables(operands.sink.epilogue);
  pass.operation->run_cuda(operands, *this);
  scratch_.clear();
  tables_.trim();
}

std::vector<DeviceBuffer> StreamContext::run_passes(const Plan& plan, const std::vector<std::byte*>& inputs) {
  std::vector<DeviceBuffer> images(plan.images.size());
  const auto view = [&](int image) {
    std::byte* data = image < plan.input_count() ? inputs[image] : images[image].get();
    return ImageView{data, plan.images[image], {0, plan.images[image].shape.rows()}};
  };
  for (const auto& pass : plan.passes) {
    std::vector<ImageView> views;
    for (const Pass::Input& input : pass->inputs) views.push_back(view(input.image));
    images[pass->output] = allocate(plan.images[pass->output].bytes());
    run_pass(*pass, views, view(pass->output));
    for (const int image : pass->last_reads) images[image].reset();
  }
  return images;
}

void StreamContext::mark(Phase phase) {
  if (!marks_.empty() && marks_.back() == phase) return;
  if (events_.size() == marks_.size()) events_.push_back(make_event());
  check(cudaEventRecord(events_[marks_.size()].get(), stream()));
  marks_.push_back(phase);
}

void StreamContext::wait(std::vector<Span>& spans) {
  codecs_.wait();
  append_spans(spans);
}

void StreamContext::append_spans(std::vector<Span>& spans) {
  const Clock::time_point now = Clock::now();
  const auto time_of = [&](std::size_t index) {
    float milliseconds = 0;
    if (index < marks_.size())
      check(cudaEventElapsedTime(&milliseconds, events_[index].get(), codecs_.last_wait()));
    return now - std::chrono::duration_cast<Clock::duration>(
                     std::chrono::duration<float, std::milli>(milliseconds));
  };
  for (std::size_t i = 0; i < marks_.size(); ++i)
    spans.push_back({marks_[i], time_of(i), time_of(i + 1), track_});
  marks_.clear();
}

void StreamContext::drain() noexcept {
  scratch_.clear();
  memory_.release_idle();
  marks_.clear();
  cudaStreamSynchronize(stream());
  codecs_.release_fetched();
}

}  // namespace pipeline
