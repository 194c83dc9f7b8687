#include "runner/batch/results.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "runner/base/resources.h"
#include "runner/base/text.h"
#include "runner/batch/array_sweep.h"
#include "runner/batch/size_limits.h"
#include "runner/batch/table.h"
#include "runner/formats/format_table.h"
#include "runner/formats/metadata.h"
#include "stages/core/projection_stage.h"

namespace pipeline {
namespace {

// A picture from a video has no tags. These are the ones without which it looks wrong.
Lost tags_lost_from_video(const FrameDescription& image, const WriteOptions& options) {
  Contents tags;
  if (const double aspect = pixel_aspect_of(image); aspect != 0 && aspect != 1)
    tags.unknown_tags.insert(fmt::format("pixel aspect of {:.4g}", aspect));
  if (image.color.transfer == "smpte2084" || image.color.transfer == "arib-std-b67")
    tags.unknown_tags.insert("HDR colour tags");
  return find_losses(tags, {.format = "each frame"}, options);
}

void follow_projections(ArrayFormat& values, std::span<const NamedStage> stages,
                        std::string_view input_format, std::string_view extension) {
  for (const NamedStage& named : stages) {
    const ProjectionStage* projection = as_projection(named);
    if (projection == nullptr) continue;
    // A sum soon outgrows the input's integers.
    if (projection->method() == ProjectionStage::Method::sum && is_integer(values.type) &&
        can_write_array(extension))
      values = {values.dimensions, NumberType::float32};
    // In these two, time stays the fourth index.
    if (projection->axis() == ProjectionStage::Along::z && input_format != "NIfTI" &&
        input_format != "MATLAB")
      std::erase_if(values.dimensions,
                    [](const Dimension& each) { return each.axis == Axis::z && each.size == 1; });
  }
}

}  // namespace

Results::Results(const BatchContext& context, WorkItem item, const FrameDescription& input,
                 FrameOrigin origin, std::shared_ptr<Results> earlier, bool streams_stacks)
    : context_(context),
      item_(std::move(item)),
      origin_(std::move(origin)),
      outputs_(origin_.outputs),
      earlier_(std::move(earlier)) {
  const bool is_in_parts = origin_.array && origin_.array->is_read_in_parts();
  largest_ =
      largest_within_limit(context.config, origin_.sweep ? origin_.sweep->stages : context.config.stages,
                           input, origin_.array && !is_in_parts ? origin_.sweep->format.volumes() : 1);
  if (earlier_) video_storages_ = earlier_->video_storages_;
  for (std::size_t i = outputs_.first; i < end_output(); ++i) {
    images_.push_back(description_after(input, stages_before(i)));
    report_losses(item_.targets[i].lost, write_options(i), warnings_);
    if (origin_.array) {
      add_array_output(i, input, streams_stacks);
    } else {
      forms_.push_back(choose_form(i, input));
    }
  }
  if (origin_.array && (is_in_parts || !forms_.empty())) frames_left_ = origin_.sweep->grid.count();
  if (outputs_.is_last()) check_scale(input);
}

std::span<const NamedStage> Results::stages_before(std::size_t output) const {
  return std::span(origin_.sweep ? origin_.sweep->stages : context_.config.stages)
      .first(context_.config.outputs[output].after_stages);
}

StoredLevels Results::input_levels(const FrameDescription& input) const {
  if (origin_.video != nullptr) return levels_of(image_type_of(*origin_.video), 0);
  if (!origin_.metadata) return levels_of(input.format.type, 0);
  // Counts come as floats, and the metadata knows what they were.
  return levels_of(context_.config.counts_as_stored ? origin_.metadata->image.type : input.format.type,
                   origin_.metadata->bits_per_sample);
}

void Results::check_scale(const FrameDescription& input) {
  const StoredLevels levels = input_levels(input);
  const ArrayFormat* array = origin_.array ? &origin_.array->format() : nullptr;
  const bool is_whole = array != nullptr ? is_integer(array->type) && array->type != NumberType::logical &&
                                               array->scaling == Scaling()
                                         : is_integer(levels.type);
  if (!is_whole) return;
  const Config& config = context_.config;
  std::ranges::move(wrong_scale_warnings(config, array != nullptr || config.counts_as_stored, levels.white),
                    std::back_inserter(warnings_));
}

// The stages give floats, and the host rounds them. Before the first stage there is nothing to compute.
void Results::add_array_output(std::size_t index, const FrameDescription& input, bool streams_stacks) {
  const Output& output = context_.config.outputs[index];
  const ArrayFormat& file = origin_.array->format();
  const HostOutput& host = add_host_output(index, origin_.sweep->format, input);
  if (streams_stacks && origin_.array->is_read_in_parts() && !host.is_picture() &&
      !is_array_extension(item_.targets[index].extension()))
    streamed_.push_back(index);
  if (output.after_stages == 0) return;
  forms_.push_back({{.after_stages = output.after_stages,
                     .rounding = output.rounding,
                     .side = output.side,
                     .levels = clip_levels(file.type, file.scaling)}});
}

const Metadata* Results::metadata(std::size_t output) const {
  return is_earlier(output) ? earlier_->metadata(output) : origin_.metadata.get();
}

WriteOptions Results::write_options(std::size_t output) const {
  if (is_earlier(output)) return earlier_->write_options(output);
  WriteOptions options = context_.config.outputs[output].options;
  // Where a table is not written but compared, its numbers are an array.
  options.extension = item_.targets[output].is_table ? "npy" : item_.targets[output].extension();
  if (item_.targets[output].in_place) options.replaced_file = item_.input.path;
  options.is_renamed = file_name_of(item_.targets[output].path) != file_name_of(item_.input.path);
  options.keeps_counts = context_.config.counts_as_stored || origin_.array != nullptr;
  options.pixel_map = image_of(output).placement;
  options.display_window = image_of(output).display_window;
  if (options.side.empty()) options.channels = image_of(output).channels;
  if (options.side.empty()) options.color = image_of(output).color;
  if (options.side.empty() && origin_.metadata) options.input = contents_of(*origin_.metadata);
  if (options.side.empty() && origin_.array) options.input = origin_.array->contents();
  return options;
}

// Most formats hold only colour and alpha. Of a render they get the beauty.
bool Results::narrow_to_main_layer(std::size_t output) {
  FrameDescription& image = images_[output - outputs_.first];
  const Target& target = item_.targets[output];
  const FileFormat* format = picture_output_format(target.extension());
  const bool is_narrow = target.is_video || (format != nullptr && !format->pictures.channel_counts.empty());
  if (!is_narrow || is_plain(image.channels, image.format) || color_layers(image.channels).empty())
    return false;
  const std::size_t count = image.channels.size();
  select_channels(image, color_layers(image.channels).front().all());
  if (count > image.channels.size()) {
    report_losses({fmt::format("a .{} file holds only colour and alpha, so it lacks the other {}; `channels` "
                               "chooses what it gets",
                               target.extension(), counted(count - image.channels.size(), "channel"))},
                  write_options(output), warnings_);
  }
  return true;
}

OutputForm Results::choose_form(std::size_t index, const FrameDescription& input) {
  const Output& output = context_.config.outputs[index];
  const bool is_main_layer = output.side.empty() && narrow_to_main_layer(index);
  const WriteOptions options = write_options(index);
  ImageFormat filtered = image_of(index).format;
  const StoredLevels levels = input_levels(input);
  filtered.type = levels.type;
  ImageFormat stored = filtered;
  EncodeRequest encoding;
  if (!output.side.empty() || is_array_extension(options.extension)) {
    const HostOutput& host =
        add_host_output(index, array_format_of({input.format.shape, filtered.type}), input);
    if (output.side.empty()) stored.type = *as_pixel_type(host.format().type);
  } else if (item_.targets[index].is_video) {
    FrameDescription image = image_of(index);
    image.format = filtered;
    const VideoStorage& storage = video_storages_[index] =
        video_storage_for(image, origin_.video, options, output.video);
    stored = storage.format;
    if (stored.alpha == Alpha::none) stored.alpha = Alpha::premultiplied;
    if (!context_.uses_device_codecs) {
      // `check` compares frames at the input's bit depth.
      stored.type = filtered.type == PixelType::uint8 ? PixelType::uint8 : PixelType::uint16;
    } else if (stored.shape == filtered.shape) {
      encoding = storage.request;
    }
  } else {
    if (origin_.video != nullptr)
      report_losses(tags_lost_from_video(image_of(index), options), options, warnings_);
    stored = storage_for(filtered, origin_.metadata.get(), options);
    padded_bytes_ = std::max(padded_bytes_, padded_bytes(stored, origin_.metadata.get(), options));
    if (context_.uses_device_codecs) encoding = encode_request(stored, origin_.metadata.get(), options);
  }
  const bool is_for_display = stored.type == PixelType::uint8 || item_.targets[index].is_video;
  if (is_for_display && filtered.type != PixelType::uint8 && input.color.transfer == "linear" &&
      options.color.transfer == "linear") {
    warnings_.push_back(
        fmt::format("linear light is written to a .{} file unconverted, so it will look dark; add "
                    "`colorspace` or `transfer: srgb`",
                    options.extension));
  }
  OutputRequest request{output.after_stages, stored.type, stored.alpha, output.rounding,
                        output.side,         false,       is_main_layer};
  request.levels = clip_levels(levels, context_.config.counts_as_stored);
  // With a `type` the counts stay. Otherwise white stays white, as in a JPEG of a 16-bit picture.
  if (context_.config.counts_as_stored && is_integer(levels.type) && is_integer(stored.type) &&
      output.side.empty())
    request.scale =
        static_cast<float>(1 / (options.type ? levels_of(stored.type, options.bits) : levels).white);
  return {request, encoding};
}

const HostOutput& Results::add_host_output(std::size_t index, ArrayFormat values,
                                           const FrameDescription& input) {
  const Output& output = context_.config.outputs[index];
  if (item_.targets[index].is_video)
    throw IoError("an array or a side output cannot be written as a video; write its pictures first");
  const auto stages = stages_before(index);
  // Planes that are filtered alone still make a stack.
  const auto stacked = [&](Shape shape) {
    if (origin_.sweep && origin_.sweep->grid.is_planewise)
      shape.depth = static_cast<int>(origin_.sweep->grid.slices);
    return shape;
  };
  if (!output.side.empty()) {
    const Shape shape = stacked(side_output_format(input, stages, output.side).shape);
    std::erase_if(values.dimensions,
                  [](const Dimension& dimension) { return dimension.axis == Axis::channel; });
    // A list for each voxel is an axis even when it has one entry.
    if (stages.back().stage->only_observes()) values.dimensions.push_back({Axis::channel});
    values = with_volume_shape({values.dimensions, NumberType::float32}, shape);
  } else if (!stages.empty()) {
    values = with_volume_shape(values, stacked(image_of(index).format.shape));
  }
  if (origin_.array && output.side.empty()) {
    follow_projections(values, std::span(context_.config.stages).first(output.after_stages),
                       origin_.array->contents().format, item_.targets[index].extension());
  }
  const auto header = origin_.array ? origin_.array->header() : nullptr;
  return host_outputs_
      .try_emplace(index, values, header, !stages.empty(), write_options(index), output.rounding)
      .first->second;
}

MemoryNeed Results::memory(const FrameBytes& bytes) const {
  // Decoding, filtering and encoding take turns, and a codec needs about one more copy of its picture.
  std::size_t frame = bytes.images + std::max(bytes.largest_image, bytes.working) + 2 * padded_bytes_;
  if (host_outputs_.empty()) {
    refuse_if_too_large(bytes.images + bytes.working + padded_bytes_);
    return {frame};
  }

  const bool holds_input = origin_.array && !origin_.array->is_read_in_parts();
  std::size_t arrays = holds_input ? origin_.array->format().bytes() : 0;
  std::size_t largest = 0;
  for (const auto& [index, output] : host_outputs_) {
    if (is_streamed(index)) {
      frame += 2 * output.format().bytes() / origin_.sweep->grid.count();  // As stored, and compressed.
      continue;
    }
    arrays += output.format().bytes() + output.working_bytes();
    largest = std::max(largest, output.format().bytes());
  }
  arrays += largest;  // So does an array's writer.
  refuse_if_too_large(frame + arrays);
  return origin_.array ? MemoryNeed{frame, arrays} : MemoryNeed{frame + arrays};
}

// The system grants more memory than it has, and then kills the run. Other jobs larger than the budget run
// alone, but the size of a search's results is the user's to choose.
void Results::refuse_if_too_large(std::size_t bytes) const {
  static const std::size_t available = usable_memory(read_process_limits());
  const Config& config = context_.config;
  const bool searches = std::ranges::any_of(config.stages, [](const NamedStage& named) {
    return named.stage->only_observes() && as_measuring(named) == nullptr;
  });
  const bool is_over_budget = searches && config.memory && bytes > *config.memory;
  if (bytes <= available && !is_over_budget) return;
  const std::string shortage = bytes > available ? describe_size(available) + " is available"
                                                 : "run.memory is " + describe_size(*config.memory);
  if (host_outputs_.empty()) {
    throw IoError(fmt::format("needs {} of memory, and {}; its largest image is {}", describe_size(bytes),
                              shortage, describe(largest_)));
  }
  const auto bytes_of = [](const auto& entry) { return entry.second.format().bytes(); };
  const HostOutput& largest = std::ranges::max_element(host_outputs_, {}, bytes_of)->second;
  throw IoError(fmt::format("needs {} of memory, and {}; its largest result is {} ({})", describe_size(bytes),
                            shortage, describe_size(largest.format().bytes()), largest.description()));
}

FrameValues Results::frame_values(std::size_t output, const Outputs& outputs, const FramePlace& place) const {
  const std::size_t first_computed = end_output() - forms_.size();
  return {output >= first_computed ? &outputs[output - first_computed] : nullptr, origin_.array.get(),
          origin_.sweep ? origin_.sweep->grid : FrameGrid(), place};
}

Array Results::streamed_frame(std::size_t output, const Outputs& outputs, const FramePlace& place,
                              Losses& losses) const {
  return host_outputs_.at(output).converted_frame(frame_values(output, outputs, place), losses,
                                                  context_.pool);
}

void Results::add_rows(std::size_t output, const Picture& statistics, const FramePlace& place) {
  Channels channels = image_of(output).channels;
  if (const std::string& patterns = as_measuring(stages_before(output).back())->channels();
      !patterns.empty()) {
    channels.clear();
    for (const int index : match_channels(image_of(output).channels, patterns))
      channels.push_back(image_of(output).channels[index]);
  }
  RowPlace where{.frame = item_.input.frame};
  if (origin_.sweep) {
    const FrameGrid& grid = origin_.sweep->grid;
    const auto counted_from_1 = [](std::size_t index, std::size_t size) {
      return size > 1 ? std::optional(static_cast<std::int64_t>(index) + 1) : std::nullopt;
    };
    where = {counted_from_1(place.position, grid.positions), counted_from_1(place.time, grid.times),
             counted_from_1(place.slice, grid.slices)};
  }
  rows_[output][place] = pipeline::table_rows(statistics, channels, where);
}

std::vector<std::string> Results::table_rows(std::size_t output) const {
  if (is_earlier(output)) return earlier_->table_rows(output);
  std::vector<std::string> all;
  for (const auto& [place, rows] : rows_.at(output)) all.insert(all.end(), rows.begin(), rows.end());
  return all;
}

void Results::add(Outputs outputs, const FrameOrigin& origin) {
  if (!origin.array) origin_ = origin;
  const std::size_t count = context_.config.outputs.size();
  const std::size_t first_computed = end_output() - forms_.size();
  for (auto& [index, output] : host_outputs_) {
    if (is_streamed(index)) continue;
    const FrameValues frame = frame_values(index, outputs, origin.place);
    if (item_.targets[index].is_table) add_rows(index, *frame.result, origin.place);
    if (frame.result != nullptr || origin_.array->is_read_in_parts()) {
      output.store_frame(frame, context_.pool);
    } else if (origin.number == 0) {
      output.store_input(origin_.array->numbers(), context_.pool);
    }
    if (frame.result != nullptr) outputs[index - first_computed] = {};
  }
  if (--frames_left_ > 0) return;
  pictures_.resize(count);
  for (std::size_t i = 0; i < outputs.size(); ++i) pictures_[first_computed + i] = std::move(outputs[i]);
  for (auto& [index, output] : host_outputs_) {
    output.finish(context_.pool);
    if (origin_.array && origin_.array->joins_series() && context_.config.outputs[index].side.empty())
      output.take_channels_for_time();
    if (output.is_picture()) pictures_[index] = output.take_picture();
  }
}

void Results::add_warnings(Warnings& warnings) const {
  if (earlier_) earlier_->add_warnings(warnings);
  warnings.insert(warnings.end(), warnings_.begin(), warnings_.end());
  if (origin_.array && !earlier_) origin_.array->add_warnings(warnings);
  for (const auto& [index, output] : host_outputs_) output.report_losses(warnings);
  if (origin_.metadata && !video_storages_.empty()) {
    // Nobody expects a video to hold the tags of each picture.
    report_losses(find_losses(contents_of(*origin_.metadata), {}, {.keep_metadata = false}), {}, warnings);
  }
}

const Array* Results::array(std::size_t output) const {
  if (is_earlier(output)) return earlier_->array(output);
  const auto found = host_outputs_.find(output);
  return found == host_outputs_.end() || found->second.is_picture() ? nullptr : &found->second.array();
}

std::string Results::describe_output(std::size_t output, const Plan& plan) const {
  const auto found = host_outputs_.find(output);
  return found != host_outputs_.end() ? found->second.description()
                                      : describe(plan.images[plan.outputs[output - outputs_.first]]);
}

}  // namespace pipeline
