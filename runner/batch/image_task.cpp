#include "runner/batch/image_task.h"

#include <algorithm>
#include <span>

#include "runner/base/file.h"
#include "runner/base/text.h"
#include "runner/formats/device_forms.h"

namespace pipeline {

WriteOptions ImageTask::write_options(std::size_t output) const {
  WriteOptions options = context_.config.outputs[output].options;
  options.extension = extension_of(item_.targets[output].path);
  if (item_.targets[output].in_place) options.replaced_file = item_.input.path;
  return options;
}

ImageTask::~ImageTask() {
  if (took_frames_ || context_.frames == nullptr || item_.neighbours.empty()) return;
  context_.frames->forgo(item_.input.path);
  for (const NeighbourFile& neighbour : item_.neighbours) context_.frames->forgo(neighbour.path);
}

ReadOptions ImageTask::read_options() const {
  const Config& config = context_.config;
  // Shared frames come as pixels: the device decodes a job's own input alone.
  const bool on_device = uses_device_codecs() && !config.stages.empty() && item_.neighbours.empty();
  return {.max_pixels = config.max_pixels,
          .finite_only = !config.stages.empty(),
          .display_window_only = config.outputs.back().options.geometry_changed,
          .accepted = on_device ? context_.backend.input_encodings() : std::vector<Encoding>()};
}

void ImageTask::plan(Job& job, const ImageFormat& input, const Metadata* metadata,
                     std::vector<Neighbour> neighbours) {
  const Config& config = context_.config;
  std::vector<OutputRequest> requests;
  job.encode_requests.clear();
  host_outputs_.clear();
  for (std::size_t i = 0; i < config.outputs.size(); ++i) {
    const Output& output = config.outputs[i];
    ImageFormat filtered = format_after(input, std::span(config.stages).first(output.after_stages));
    if (video_source_ != nullptr) filtered.type = image_type_of(*video_source_);
    ImageFormat stored;
    EncodeRequest request;
    if (!output.side.empty() || is_array_extension(extension_of(item_.targets[i].path))) {
      add_host_output(i, array_format_of({input.shape, filtered.type}), input);
      stored = filtered;
      if (output.side.empty()) stored.type = *as_pixel_type(host_outputs_.at(i).format().type);
    } else if (item_.targets[i].is_video) {
      const VideoStorage& storage = video_storages_[i] =
          video_storage_for(filtered, video_source_, write_options(i), output.video);
      stored = storage.format;
      if (stored.shape == filtered.shape) request = storage.request;
      if (stored.alpha == Alpha::none) stored.alpha = Alpha::premultiplied;
      // What looks at the pixels gets them at the depth of the frames that went in.
      if (!uses_device_codecs())
        stored.type = filtered.type == PixelType::uint8 ? PixelType::uint8 : PixelType::uint16;
    } else {
      stored = storage_for(filtered, metadata, write_options(i));
      if (uses_device_codecs()) request = encode_request(stored, metadata, write_options(i));
    }
    requests.push_back({output.after_stages, stored.type, stored.alpha, output.rounding, output.side});
    if (uses_device_codecs()) job.encode_requests.push_back(request);
  }
  job.plan =
      make_plan(input, config.stages, requests, {context_.fuse, item_.image_key(), std::move(neighbours)});
  if (!host_outputs_.empty()) refuse_if_too_large(bytes_in_flight(job.plan));
}

std::size_t ImageTask::open(Job& job) {
  if (!item_.problem.empty()) throw IoError(item_.problem);
  const ScopedSpan span(job.spans, Phase::read);
  array_reader_ = open_array(item_.input.path, array_read_options());
  if (array_reader_) {
    plan_array(job);
    const std::size_t bytes = job.plan.is_identity() ? host_bytes() : bytes_in_flight(job.plan);
    refuse_if_too_large(bytes);
    return bytes;
  }
  reader_ = open_image(item_.input.path, read_options());
  const ImageFormat& input = reader_->format();
  std::vector<Neighbour> neighbours;
  for (const NeighbourFile& file : item_.neighbours) neighbours.push_back({file.offset, file.image_key});
  plan(job, input, reader_->metadata().get(), std::move(neighbours));
  return bytes_in_flight(job.plan);
}

std::size_t ImageTask::bytes_in_flight(const Plan& plan) const {
  const ImageFormat& input = plan.images[Plan::kInput];
  // Decoding, filtering and encoding take turns, and a codec needs about one more copy of its picture.
  std::size_t pictures = input.bytes() * plan.input_count() + host_bytes();
  std::size_t scratch = input.bytes();
  if (plan.is_identity()) return pictures + scratch;
  for (const int image : plan.outputs) {
    pictures += plan.images[image].bytes();
    scratch = std::max(scratch, plan.images[image].bytes());
  }
  return pictures + std::max(scratch, context_.backend.working_bytes(plan));
}

void ImageTask::read(Job& job) {
  const ScopedSpan span(job.spans, Phase::read);
  if (array_reader_) return read_array(job);
  const std::unique_ptr<ImageReader> reader = std::move(reader_);
  if (!item_.neighbours.empty()) return read_with_neighbours(job);
  job.input = reader->read(context_.pool, warnings_);
  metadata_ = reader->metadata();
  // Stages that turn out to do nothing send the input straight to the writer.
  if (job.plan.is_identity()) decode_on_host(job.input, context_.pool);
}

// A neighbour that cannot be used is left out, as if it were missing. Its own task reports what is wrong with
// it.
void ImageTask::read_with_neighbours(Job& job) {
  const auto take = [&](const std::string& path) {
    return context_.frames != nullptr ? context_.frames->take(path, read_options(), context_.pool)
                                      : decode_file(path, read_options(), context_.pool);
  };
  took_frames_ = true;
  const DecodedFile own = take(item_.input.path);
  std::vector<DecodedFile> others;
  for (const NeighbourFile& file : item_.neighbours) others.push_back(take(file.path));
  if (!own.frame) throw IoError(own.error);
  metadata_ = own.metadata;
  warnings_ = own.warnings;

  const ImageFormat format = own.frame->picture.format;
  std::vector<Neighbour> neighbours;
  job.frames = {own.frame};
  for (std::size_t i = 0; i < others.size(); ++i) {
    const NeighbourFile& file = item_.neighbours[i];
    if (others[i].frame && others[i].frame->picture.format == format) {
      job.frames.push_back(others[i].frame);
      neighbours.push_back({file.offset, file.image_key});
    } else {
      warnings_.push_back("filtered without its neighbour " + in_quotes(display_path(file.path)) +
                          (others[i].frame ? ", which is " + describe(others[i].frame->picture.format)
                                           : ", which cannot be read"));
    }
  }
  plan(job, format, metadata(), std::move(neighbours));
}

void ImageTask::encode(const Job& job, std::size_t output, const std::string& path) {
  if (const Array* result = array(output))
    return write_array(path, *result, write_options(output), context_.pool, warnings_);
  const bool is_side = !context_.config.outputs[output].side.empty();
  write_image(path, job.outputs[output], is_side ? nullptr : metadata(), write_options(output), context_.pool,
              warnings_);
}

}  // namespace pipeline
