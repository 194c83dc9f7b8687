#include "runner/chain/planner.h"

#include <algorithm>
#include <utility>

#include "runner/base/text.h"
#include "runner/frame/array_parts.h"
#include "runner/frame/partner.h"

namespace pipeline {
namespace {

std::vector<ImageFormat> plan_inputs(const FrameDescription& input, const PlanOptions& options) {
  std::vector<ImageFormat> formats(1 + options.neighbours.size(), input.format);
  for (const EarlierImage& image : options.earlier_images) formats.push_back(image.description.format);
  for (const auto& [name, partner] : input.partners) formats.push_back(partner->description().format);
  return formats;
}

Instruction conversion_to(Alpha alpha) {
  return {.opcode = alpha == Alpha::straight ? Opcode::unpremultiply : Opcode::premultiply};
}

// The channel of a hyperstack that goes with one of the image's: that of its name, or else of its place.
int matching_plane(const Channels& own, int index, const Channels& other, const std::string& name) {
  const auto same = std::ranges::find(other, own[index].name, &Channel::name);
  if (same != other.end()) return static_cast<int>(same - other.begin());
  if (own.size() == other.size()) return index;
  throw StageError(in_quotes(name) + " has " + counted(other.size(), "channel") + ", and none is named " +
                   in_quotes(plain_name(own[index])));
}

}  // namespace

Planner::Planner(const FrameDescription& input, const PlanOptions& options, bool truncates)
    : options_(options),
      truncates_(truncates),
      input_type_(input.format.type),
      frame_name_{input.file_name, input.number},
      partners_(input.partners),
      packer_(plan_inputs(input, options)),
      image_{input},
      stage_index_(options.first_stage) {
  image_.description.stored_alpha = input.stored_alpha.value_or(input.format.alpha);
  for (const EarlierImage& image : options.earlier_images) {
    if (image.name.empty()) break;
    kept_[image.name] = input_image(static_cast<int>(1 + options.neighbours.size() + next_earlier_image_++),
                                    image.description);
  }
}

Planner::Image Planner::input_image(int index, FrameDescription description) {
  description.stored_alpha = description.stored_alpha.value_or(description.format.alpha);
  Image image{std::move(description)};
  const Held held = packer_.input(index);
  for (int c = 0; c < image.description.format.shape.channels; ++c) image.places.push_back({held, c});
  return image;
}

void Planner::add_stage(const NamedStage& stage, const std::vector<OutputRequest>& wanted_sides) {
  if (stage.stage->frames_each_way() > 0) {
    if (stage_index_ != options_.first_stage && !options_.neighbours.empty())
      throw std::logic_error("the chain was not cut before " + stage.name);
    packer_.close();
  }
  if (!options_.fuse) packer_.flush();
  sides_.clear();
  for (const OutputRequest& request : wanted_sides) {
    sides_[request.side] = Plan::kInput;
    levels_ = request.levels;
  }
  stage_name_ = stage.name;
  packer_.name_steps(stage.name);
  try {
    lower(stage);
  } catch (const StageError& error) {
    throw StageError(stage.name + ": " + error.what() + " (the image is " +
                     describe(image_.description.format) + ")");
  }
  if (new_color_) image_.description.color = *std::exchange(new_color_, std::nullopt);
  if (new_field_order_) image_.description.field_order = *std::exchange(new_field_order_, std::nullopt);
  packer_.name_steps({});
  ++stage_index_;
}

void Planner::add_side_output(const std::string& name) {
  if (sides_.at(name) == Plan::kInput) throw StageError("the stage makes no `" + name + "`");
  plan_.outputs.push_back(sides_.at(name));
  plan_.descriptions.emplace_back();
}

void Planner::add_earlier_output(OutputRequest request) {
  const std::size_t index = next_earlier_image_++;
  split();
  Image before = std::exchange(image_, input_image(static_cast<int>(1 + options_.neighbours.size() + index),
                                                   options_.earlier_images.at(index).description));
  if (!request.side.empty()) request.type = PixelType::float32;
  add_output(request, true);
  image_ = std::move(before);
}

void Planner::add_kept_output() {
  join();
  plan_.outputs.push_back(packer_.store_unchanged(plan_.outputs));
  plan_.descriptions.push_back(image_.description);
}

void Planner::add_output(const OutputRequest& request, bool is_last) {
  // Later stages need the floats, so only the last output can be stored by the pass that computes it.
  if (!is_last) packer_.close();
  if (request.is_main_layer) split();
  const Image before = image_;
  packer_.aside([&] {
    if (request.is_main_layer) narrow_to(color_layers(image_.description.channels).front().all());
    join();
    // Alpha that `premultiply` or `unpremultiply` has changed is stored as they left it.
    const Alpha alpha = format().alpha;
    if (alpha != Alpha::none && alpha != request.alpha && alpha == image_.description.stored_alpha)
      map(conversion_to(request.alpha));
    if (const float scale = request.scale; scale != 1)
      map({.opcode = Opcode::affine, .k = {scale, scale, scale, scale}});
    const Quantizer quantizer{request.rounding == Rounding::nearest ? 0.5F : truncation_slack(request.type),
                              request.after_stages == 0};
    const bool keeps_kind = alpha == Alpha::none || request.alpha == Alpha::none;
    plan_.outputs.push_back(
        packer_.store(request.type, quantizer, keeps_kind ? format().alpha : request.alpha));
    plan_.descriptions.push_back(image_.description);
  });
  image_ = before;
}

Plan Planner::finish() && {
  std::move(packer_).finish(plan_);
  for (std::size_t i = 0; i < plan_.outputs.size(); ++i) {
    FrameDescription& description = plan_.descriptions[i];
    const ImageFormat& format = plan_.images[plan_.outputs[i]];
    if (description.channels.empty()) description = description_of(format);
    description.format = format;
  }
  return std::move(plan_);
}

std::uint64_t Planner::random_key() const {
  const std::uint64_t first_channel = set_ ? set_->colors.front() : 0;
  return options_.image_key + 0x9e3779b97f4a7c15U * (stage_index_ + (first_channel << 32));
}

Lowering::Held Planner::compute(std::shared_ptr<const Operation> operation,
                                const std::vector<Held>& sources) {
  return packer_.aside([&] {
    packer_.resume(sources.empty() ? packer_.input(Plan::kInput) : sources.front());
    packer_.apply(std::move(operation), {sources.begin() + (sources.empty() ? 0 : 1), sources.end()});
  });
}

std::vector<Lowering::Held> Planner::neighbours() {
  const Alpha own = format().alpha;
  std::vector<Held> held;
  for (int index = 1; index <= std::ssize(options_.neighbours); ++index) {
    held.push_back(packer_.aside([&] {
      packer_.resume(packer_.input(index));
      if (set_) take(input_image(index, image_.description), *set_);
      if (format().alpha != own) map({.opcode = Opcode::premultiply});
    }));
  }
  return held;
}

std::vector<int> Planner::neighbour_offsets() const {
  std::vector<int> offsets;
  for (const Neighbour& neighbour : options_.neighbours) offsets.push_back(neighbour.offset);
  return offsets;
}

Lowering::Held Planner::measure(std::shared_ptr<const Operation> operation) {
  std::vector<std::string> names = operation->reported_values();
  if (names.size() > operation->output_shape().samples())
    throw std::logic_error(stage_name_ + " reports more values than it measures");
  const Held image = run_aside(std::move(operation), "measure for " + stage_name_);
  // Of several layers, the report has the main one's.
  const bool is_known =
      set_ && std::ranges::count(plan_.measurements, stage_index_, &PlannedMeasurement::stage_index) > 0;
  if (!names.empty() && !is_known)
    plan_.measurements.push_back({stage_index_, stage_name_, std::move(names), packer_.index_of(image)});
  return image;
}

void Planner::offer(std::string_view name, std::shared_ptr<const Operation> operation) {
  const auto wanted = sides_.find(name);
  if (wanted == sides_.end() || wanted->second != Plan::kInput) return;
  const Held image = run_aside(std::move(operation), stage_name_ + "'s " + wanted->first);
  packer_.drop_alpha_of(image);
  wanted->second = packer_.index_of(image);
}

Lowering::Held Planner::run_aside(std::shared_ptr<const Operation> operation, std::string step) {
  packer_.prepare_for(*operation);
  packer_.close();
  packer_.name_steps(std::move(step));
  const Held result = packer_.aside([&] { packer_.apply(std::move(operation), {}); });
  packer_.name_steps(stage_name_);
  return result;
}

Planner::Image Planner::image_named(const std::string& name) {
  if (const auto kept = kept_.find(name); kept != kept_.end()) return kept->second;
  const auto partner = partners_.find(name);
  if (partner == partners_.end()) throw StageError("there is no image named " + in_quotes(name));
  const auto index = std::distance(partners_.begin(), partner) + 1 + options_.neighbours.size() +
                     options_.earlier_images.size();
  return input_image(static_cast<int>(index), partner->second->description());
}

Lowering::Named Planner::named(const std::string& name, Alpha alpha) {
  const Image other = image_named(name);
  const Channels& channels = other.description.channels;
  ChannelSet set;
  for (const int index : set_ ? set_->colors : std::vector<int>()) {
    const auto same = std::ranges::find(channels, image_.description.channels[index].name, &Channel::name);
    if (same != channels.end()) set.colors.push_back(static_cast<int>(same - channels.begin()));
  }
  bool has_same_names = set_ && set.colors.size() == set_->colors.size();
  const Channels& own = image_.description.channels;
  if (!has_same_names && is_stack_channel(channels.front()) && channels.size() > 1 &&
      (set_ || own.size() == 1)) {
    set.colors = {matching_plane(own, set_ ? set_->colors.front() : 0, channels, name)};
    has_same_names = true;
  }
  const std::vector<ChannelSet> layers =
      has_same_names ? sets_of(channels, set.colors) : color_layers(channels);
  if (layers.empty()) throw StageError(in_quotes(name) + " holds only IDs");
  set = layers.front();

  Named result{packer_.aside([&] {
    take(other, set);
    if (alpha != Alpha::none && format().alpha != Alpha::none && format().alpha != alpha)
      map(conversion_to(alpha));
  })};
  result.format = packer_.format_of(result.image);
  result.label = in_quotes(name);
  if (!kept_.contains(name)) {
    const std::shared_ptr<Partner>& partner = partners_.at(name);
    result.label = partner->label();
    result.mean = [partner, colors = set.colors] { return static_cast<float>(partner->mean(colors)); };
  }
  return result;
}

void Planner::keep(const std::string& name) {
  split();
  kept_[name] = image_;
}

void Planner::use(const std::string& name) { image_ = image_named(name); }

void Planner::note(std::string text) {
  text = stage_name_ + ": " + text;
  if (std::ranges::count(plan_.notes, text) == 0) plan_.notes.push_back(std::move(text));
}

}  // namespace pipeline
