#include "cuda/backend/jpeg_batch.h"

#include <algorithm>

#include "cuda/backend/run_job.h"
#include "cuda/backend/transfer.h"
#include "cuda/codecs/jpeg/decoder.h"
#include "cuda/codecs/jpeg/encoder.h"
#include "cuda/runtime/error.h"
#include "runner/frame/buffers.h"

namespace pipeline {
namespace {

// Each job gets an equal part of each span.
void share_spans(StreamContext& context, std::span<Job* const> jobs) {
  std::vector<Span> spans;
  context.append_spans(spans);
  for (const Span& span : spans) {
    const Clock::duration part = (span.end - span.start) / jobs.size();
    for (int i = 0; i < std::ssize(jobs); ++i)
      jobs[i]->spans.push_back({span.phase, span.start + i * part, span.start + (i + 1) * part, span.track});
  }
}

std::vector<DeviceBuffer> decode_inputs(StreamContext& context, std::span<Job* const> jobs) {
  const ProfilerRange range(Phase::upload);
  std::vector<DeviceBuffer> inputs;
  std::vector<JpegDecodeRequest> requests;
  for (const Job* job : jobs) {
    inputs.push_back(context.allocate(job->input.format.bytes()));
    requests.push_back({view_of(job->input.bytes), job->input.format, inputs.back().get()});
  }
  context.mark(Phase::upload);
  decode_jpegs_on_device(context.codecs(), requests);
  // It has waited, unless it could take no file at all.
  if (std::ranges::none_of(requests, &JpegDecodeRequest::is_decoded)) context.codecs().wait();
  share_spans(context, jobs);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (!requests[i].is_decoded) inputs[i].reset();
  }
  return inputs;
}

bool only_writes_a_jpeg(const Job& job) {
  return job.frames.empty() && job.plan.measurements.empty() && !job.plan.is_identity() &&
         job.encode_requests.size() == 1 && job.encode_requests.front().encoding == Encoding::jpeg;
}

void filter_and_encode(StreamContext& context, std::span<Job* const> jobs,
                       std::span<std::byte* const> inputs) {
  std::vector<DeviceBuffer> results;
  std::vector<JpegEncodeRequest> requests;
  context.mark(Phase::filter);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const ProfilerRange range(Phase::filter);
    const Plan& plan = jobs[i]->plan;
    const int output = plan.outputs.front();
    results.push_back(std::move(context.run_passes(plan, {inputs[i]})[output]));
    requests.push_back({results.back().get(), plan.images[output], jobs[i]->encode_requests.front().jpeg});
  }
  const ProfilerRange range(Phase::download);
  context.mark(Phase::download);
  encode_jpegs_on_device(context.codecs(), requests);
  if (std::ranges::none_of(requests, [](const auto& request) { return request.file.has_value(); }))
    context.codecs().wait();
  context.codecs().release_fetched();
  share_spans(context, jobs);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (std::optional<Picture>& file = requests[i].file) jobs[i]->outputs.push_back(std::move(*file));
  }
}

void finish_plain_jobs(StreamContext& context, std::span<Job* const> jobs,
                       std::span<const DeviceBuffer> inputs) {
  std::vector<Job*> plain;
  std::vector<std::byte*> pixels;
  std::size_t largest = 0;
  std::size_t held = 0;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (!inputs[i] || !only_writes_a_jpeg(*jobs[i])) continue;
    plain.push_back(jobs[i]);
    pixels.push_back(inputs[i].get());
    largest = std::max(largest, device_bytes_for(jobs[i]->plan));
    held += codec_bytes(*jobs[i]) + jobs[i]->plan.output_bytes();
  }
  if (plain.empty() || largest + held > context.device().capacity()) return;
  const Device::Reservation reservation(context.device(), largest + held);
  filter_and_encode(context, plain, pixels);
}

}  // namespace

std::vector<DeviceBuffer> start_jpeg_batch(StreamContext& context, std::span<Job* const> jobs) {
  std::vector<DeviceBuffer> inputs(jobs.size());
  try {
    inputs = decode_inputs(context, jobs);
    finish_plain_jobs(context, jobs, inputs);
  } catch (const CudaError& error) {
    context.drain();
    if (error.code() != cudaErrorMemoryAllocation) throw;
  } catch (const std::exception&) {
    context.drain();  // The job that caused it meets it again alone.
  }
  return inputs;
}

}  // namespace pipeline
