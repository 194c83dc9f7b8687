#include "runner/batch/image_task.h"

#include <algorithm>
#include <span>

#include "runner/codec/device_forms.h"
#include "runner/support/file.h"

namespace pipeline {

WriteOptions ImageTask::write_options(std::size_t output) const {
  WriteOptions options = context_.config.outputs[output].options;
  options.extension = extension_of(item_.targets[output].path);
  return options;
}

std::vector<Encoding> ImageTask::accepted_encodings() const {
  if (!uses_device_codecs() || context_.config.stages.empty()) return {};
  return context_.backend.input_encodings();
}

std::size_t ImageTask::open(Job& job) {
  if (!item_.problem.empty()) throw IoError(item_.problem);
  const ScopedSpan span(job.spans, Phase::read);
  const Config& config = context_.config;
  reader_ =
      open_image(item_.input.path, {.max_pixels = config.max_pixels,
                                    .finite_only = !config.stages.empty(),
                                    .display_window_only = config.outputs.back().options.geometry_changed,
                                    .accepted = accepted_encodings()});
  const ImageFormat& input = reader_->format();

  std::vector<OutputRequest> requests;
  for (std::size_t i = 0; i < config.outputs.size(); ++i) {
    const Output& output = config.outputs[i];
    const ImageFormat filtered = format_after(input, std::span(config.stages).first(output.after_stages));
    const ImageFormat stored = storage_for(filtered, reader_->metadata().get(), write_options(i));
    requests.push_back({output.after_stages, stored.type, stored.alpha, output.rounding});
    if (uses_device_codecs())
      job.encode_requests.push_back(encode_request(stored, reader_->metadata().get(), write_options(i)));
  }
  job.plan = make_plan(input, config.stages, requests, {context_.fuse, item_.image_key()});

  // Decoding, filtering and encoding take turns, and a codec needs about one more copy of its picture.
  std::size_t pictures = input.bytes();
  std::size_t scratch = input.bytes();
  if (job.plan.is_identity()) return pictures + scratch;
  for (const int image : job.plan.outputs) {
    pictures += job.plan.images[image].bytes();
    scratch = std::max(scratch, job.plan.images[image].bytes());
  }
  return pictures + std::max(scratch, context_.backend.working_bytes(job.plan));
}

void ImageTask::read(Job& job) {
  const ScopedSpan span(job.spans, Phase::read);
  const std::unique_ptr<ImageReader> reader = std::move(reader_);
  job.input = reader->read(context_.pool, warnings_);
  metadata_ = reader->metadata();
  // Stages that turn out to do nothing send the input straight to the writer.
  if (job.plan.is_identity()) decode_on_host(job.input, context_.pool);
}

void ImageTask::encode(const Job& job, std::size_t output, const std::string& path) {
  write_image(path, job.outputs[output], metadata(), write_options(output), context_.pool, warnings_);
}

}  // namespace pipeline
