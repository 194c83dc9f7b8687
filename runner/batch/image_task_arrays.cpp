// The part of ImageTask that knows of volumes, matrices and side outputs.

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "runner/base/file.h"
#include "runner/base/resources.h"
#include "runner/base/text.h"
#include "runner/batch/image_task.h"

namespace pipeline {

ArrayReadOptions ImageTask::array_read_options() const {
  ArrayReadOptions options = context_.config.array_options();
  options.prefers_picture = std::ranges::any_of(
      item_.targets, [](const Target& target) { return !can_write_array(extension_of(target.path)); });
  return options;
}

void ImageTask::add_host_output(std::size_t index, ArrayFormat values, const ImageFormat& input) {
  const Config& config = context_.config;
  const Output& output = config.outputs[index];
  if (item_.targets[index].is_video)
    throw IoError("an array or a side output cannot be written as a video; write its pictures first");
  const auto stages = std::span(config.stages).first(output.after_stages);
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
  const auto header = array_reader_ ? array_reader_->header : nullptr;
  host_outputs_.try_emplace(index, values, header, !stages.empty(), write_options(index), output.rounding);
}

void ImageTask::plan_array(Job& job) {
  const Config& config = context_.config;
  if (frames_needed(config.stages) > 0)
    throw IoError(
        "a stage that reads neighbouring frames takes pictures and videos, not volumes or matrices");
  const ImageFormat input{array_reader_->format.volume_shape(), PixelType::float32};
  std::vector<OutputRequest> requests;
  for (std::size_t i = 0; i < config.outputs.size(); ++i) {
    const Output& output = config.outputs[i];
    if (volume_ == 0) add_host_output(i, array_reader_->format, input);
    if (output.after_stages > 0)
      requests.push_back(
          {output.after_stages, PixelType::float32, Alpha::none, output.rounding, output.side});
  }
  const std::uint64_t key =
      volume_ == 0 ? item_.image_key() : item_.frame_key(static_cast<FrameNumber>(volume_));
  job.plan =
      requests.empty() ? Plan{{input}} : make_plan(input, config.stages, requests, {context_.fuse, key});
}

std::size_t ImageTask::host_bytes() const {
  const std::size_t input = array_reader_ ? array_reader_->format.bytes() : 0;
  std::size_t outputs = 0;
  std::size_t largest = 0;
  for (const auto& [index, output] : host_outputs_) {
    outputs += output.format().bytes();
    largest = std::max(largest, output.format().bytes());
  }
  return input + outputs + largest;  // A writer needs about one more copy.
}

// The system grants more memory than it has, and then kills the run. Other jobs larger than the budget run
// alone, but the size of a search's results is the user's to choose.
void ImageTask::refuse_if_too_large(std::size_t bytes) const {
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

void ImageTask::read_array(Job& job) {
  HostPool& pool = context_.pool;
  if (volume_ == 0) {
    input_array_ = array_reader_->read(pool);
    warnings_ = array_reader_->warnings;
    for (auto& [index, output] : host_outputs_) {
      if (context_.config.outputs[index].after_stages == 0) output.store_input(input_array_.view(), pool);
    }
  } else {
    plan_array(job);  // Each volume has its own random numbers.
  }
  if (!job.plan.is_identity())
    job.input = load_volume(input_array_.view().volume(volume_), pool, input_losses_);
  if (!has_more_volumes(job)) input_array_ = {};
}

bool ImageTask::has_more_volumes(const Job& job) const {
  return array_reader_ && !job.plan.is_identity() && volume_ + 1 < array_reader_->format.volumes();
}

bool ImageTask::collect(Job& job) {
  findings_.add(job);
  if (host_outputs_.empty()) return false;
  const ScopedSpan span(job.spans, Phase::write);
  // What an array gives before any stage is not the plan's work, and comes first.
  const std::size_t count = context_.config.outputs.size();
  const std::size_t first_planned = count - job.plan.outputs.size();
  for (auto& [index, output] : host_outputs_) {
    if (index >= first_planned)
      output.store_result(std::exchange(job.outputs[index - first_planned], {}), volume_, context_.pool);
  }
  if (has_more_volumes(job)) {
    ++volume_;
    job.outputs.clear();
    return true;
  }
  job.outputs.resize(count);
  input_losses_.report(NumberType::float32, warnings_);
  for (auto& [index, output] : host_outputs_) {
    output.report_losses(warnings_);
    if (output.is_picture()) job.outputs[index] = output.take_picture();
  }
  return false;
}

const Array* ImageTask::array(std::size_t output) const {
  const auto found = host_outputs_.find(output);
  return found == host_outputs_.end() || found->second.is_picture() ? nullptr : &found->second.array();
}

std::string ImageTask::describe_input(const Plan& plan) const {
  return array_reader_ ? describe(array_reader_->format) : describe(plan.images[Plan::kInput]);
}

std::string ImageTask::describe_output(const Plan& plan, std::size_t output) const {
  const auto found = host_outputs_.find(output);
  return found != host_outputs_.end() ? found->second.description()
                                      : describe(plan.images[plan.outputs[output]]);
}

}  // namespace pipeline
