#include "runner/batch/results.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "runner/base/resources.h"
#include "runner/base/text.h"
#include "runner/batch/array_input.h"

namespace pipeline {

Results::Results(const BatchContext& context, WorkItem item, const ImageFormat& input, FrameOrigin origin)
    : context_(context), item_(std::move(item)), origin_(std::move(origin)) {
  const std::vector<Output>& outputs = context.config.outputs;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!origin_.array) {
      forms_.push_back(choose_form(i, input));
      continue;
    }
    // The stages give floats, and the host rounds them. Before the first stage there is nothing to compute.
    add_host_output(i, origin_.array->format(), input);
    if (outputs[i].after_stages > 0)
      forms_.push_back(
          {{outputs[i].after_stages, PixelType::float32, Alpha::none, outputs[i].rounding, outputs[i].side}});
  }
  if (origin_.array && !forms_.empty()) frames_left_ = origin_.array->format().volumes();
}

WriteOptions Results::write_options(std::size_t output) const {
  WriteOptions options = context_.config.outputs[output].options;
  options.extension = extension_of(item_.targets[output].path);
  if (item_.targets[output].in_place) options.replaced_file = item_.input.path;
  return options;
}

OutputForm Results::choose_form(std::size_t index, const ImageFormat& input) {
  const Output& output = context_.config.outputs[index];
  const WriteOptions options = write_options(index);
  ImageFormat filtered = format_after(input, std::span(context_.config.stages).first(output.after_stages));
  if (origin_.video != nullptr) filtered.type = image_type_of(*origin_.video);
  ImageFormat stored = filtered;
  EncodeRequest encoding;
  if (!output.side.empty() || is_array_extension(options.extension)) {
    const HostOutput& host = add_host_output(index, array_format_of({input.shape, filtered.type}), input);
    if (output.side.empty()) stored.type = *as_pixel_type(host.format().type);
  } else if (item_.targets[index].is_video) {
    const VideoStorage& storage = video_storages_[index] =
        video_storage_for(filtered, origin_.video, options, output.video);
    stored = storage.format;
    if (stored.alpha == Alpha::none) stored.alpha = Alpha::premultiplied;
    if (!context_.uses_device_codecs) {
      // `check` compares frames at the input's bit depth.
      stored.type = filtered.type == PixelType::uint8 ? PixelType::uint8 : PixelType::uint16;
    } else if (stored.shape == filtered.shape) {
      encoding = storage.request;
    }
  } else {
    stored = storage_for(filtered, origin_.metadata.get(), options);
    if (context_.uses_device_codecs) encoding = encode_request(stored, origin_.metadata.get(), options);
  }
  return {{output.after_stages, stored.type, stored.alpha, output.rounding, output.side}, encoding};
}

const HostOutput& Results::add_host_output(std::size_t index, ArrayFormat values, const ImageFormat& input) {
  const Output& output = context_.config.outputs[index];
  if (item_.targets[index].is_video)
    throw IoError("an array or a side output cannot be written as a video; write its pictures first");
  const auto stages = std::span(context_.config.stages).first(output.after_stages);
  if (!output.side.empty()) {
    const Shape shape = side_output_format(input, stages, output.side).shape;
    std::erase_if(values.dimensions,
                  [](const Dimension& dimension) { return dimension.axis == Axis::channel; });
    // A list for each voxel is an axis even when it has one entry.
    if (stages.back().stage->only_observes()) values.dimensions.push_back({Axis::channel});
    values = with_volume_shape({values.dimensions, NumberType::float32}, shape);
  } else if (!stages.empty()) {
    values = with_volume_shape(values, format_after(input, stages).shape);
  }
  const auto header = origin_.array ? origin_.array->header() : nullptr;
  return host_outputs_
      .try_emplace(index, values, header, !stages.empty(), write_options(index), output.rounding)
      .first->second;
}

MemoryNeed Results::memory(const FrameBytes& bytes) const {
  // Decoding, filtering and encoding take turns, and a codec needs about one more copy of its picture.
  const std::size_t frame = bytes.images + std::max(bytes.largest_image, bytes.working);
  if (host_outputs_.empty()) return {frame};

  std::size_t arrays = origin_.array ? origin_.array->format().bytes() : 0;
  std::size_t largest = 0;
  for (const auto& [index, output] : host_outputs_) {
    arrays += output.format().bytes();
    largest = std::max(largest, output.format().bytes());
  }
  arrays += largest;  // So does an array's writer.
  refuse_if_too_large(frame + arrays);
  return origin_.array ? MemoryNeed{frame, arrays} : MemoryNeed{frame + arrays};
}

// The system grants more memory than it has, and then kills the run. Other jobs larger than the budget run
// alone, but the size of a search's results is the user's to choose.
void Results::refuse_if_too_large(std::size_t bytes) const {
  static const std::size_t available = usable_memory(read_cgroup_limits());
  const Config& config = context_.config;
  const bool searches = std::ranges::any_of(
      config.stages, [](const NamedStage& named) { return named.stage->only_observes(); });
  const bool is_over_budget = searches && config.memory && bytes > *config.memory;
  if (bytes <= available && !is_over_budget) return;
  const auto bytes_of = [](const auto& entry) { return entry.second.format().bytes(); };
  const HostOutput& largest = std::ranges::max_element(host_outputs_, {}, bytes_of)->second;
  throw IoError(fmt::format("needs {} of memory, and {}; its largest result is {} ({})", describe_size(bytes),
                            bytes > available ? describe_size(available) + " is available"
                                              : "run.memory is " + describe_size(*config.memory),
                            describe_size(largest.format().bytes()), largest.description()));
}

void Results::add(Outputs outputs, const FrameOrigin& origin) {
  if (!origin.array) origin_ = origin;
  const std::size_t count = context_.config.outputs.size();
  const std::size_t first_computed = count - forms_.size();
  const std::size_t volume = origin.array ? origin.number : 0;
  for (auto& [index, output] : host_outputs_) {
    if (index >= first_computed) {
      output.store_result(std::exchange(outputs[index - first_computed], {}), volume, context_.pool);
    } else if (volume == 0) {
      output.store_input(origin_.array->numbers(), context_.pool);
    }
  }
  if (--frames_left_ > 0) return;
  pictures_ = std::move(outputs);
  pictures_.resize(count);
  for (auto& [index, output] : host_outputs_) {
    if (output.is_picture()) pictures_[index] = output.take_picture();
  }
}

void Results::add_warnings(Warnings& warnings) const {
  if (origin_.array) origin_.array->add_warnings(warnings);
  for (const auto& [index, output] : host_outputs_) output.report_losses(warnings);
}

const Array* Results::array(std::size_t output) const {
  const auto found = host_outputs_.find(output);
  return found == host_outputs_.end() || found->second.is_picture() ? nullptr : &found->second.array();
}

std::string Results::describe_output(std::size_t output, const Plan& plan) const {
  const auto found = host_outputs_.find(output);
  return found != host_outputs_.end() ? found->second.description()
                                      : describe(plan.images[plan.outputs[output]]);
}

}  // namespace pipeline
