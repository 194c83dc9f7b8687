#include "runner/chain/planner.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "stages/shared/shift.h"

namespace pipeline {
namespace {

// Two affine instructions in a row become one.
bool try_append(PixelProgram& program, const Instruction& next) {
  if (program.size > 0 && next.opcode == Opcode::affine) {
    if (Instruction& last = program.code[program.size - 1]; last.opcode == Opcode::affine) {
      for (int c = 0; c < kGroup; ++c) {
        last.k[c] *= next.k[c];
        last.k[4 + c] = last.k[4 + c] * next.k[c] + next.k[4 + c];
      }
      return true;
    }
  }
  if (program.size == PixelProgram::kCapacity) return false;
  program.code[program.size++] = next;
  return true;
}

ImageFormat format_left_by(Opcode opcode, ImageFormat format) {
  format.type = PixelType::float32;
  if (opcode == Opcode::drop_to_grey) format.shape.channels -= 2;
  if (opcode == Opcode::spread_to_rgb) format.shape.channels += 2;
  if (opcode == Opcode::premultiply) format.alpha = Alpha::premultiplied;
  if (opcode == Opcode::unpremultiply) format.alpha = Alpha::straight;
  return format;
}

}  // namespace

Planner::Planner(const ImageFormat& input, const PlanOptions& options, bool truncates)
    : options_(options),
      truncates_(truncates),
      images_{input},
      now_{.format = input},
      stage_index_(options.first_stage),
      next_earlier_image_(1 + static_cast<int>(options.neighbours.size())) {
  images_.resize(next_earlier_image_, input);
  images_.insert(images_.end(), options.earlier_images.begin(), options.earlier_images.end());
}

void Planner::add_stage(const NamedStage& stage, const std::vector<std::string>& wanted_sides) {
  if (stage.stage->frames_each_way() > 0) {
    if (stage_index_ != options_.first_stage && !options_.neighbours.empty())
      throw std::logic_error("the chain was not cut before " + stage.name);
    now_.is_open = false;
  }
  if (!options_.fuse) {
    if (now_.waiting.size > 0) start_copy();
    now_.is_open = false;
  }
  sides_.clear();
  for (const std::string& name : wanted_sides) sides_[name] = Plan::kInput;
  stage_name_ = stage.name;
  try {
    stage.stage->lower(*this);
  } catch (const StageError& error) {
    throw StageError(stage.name + ": " + error.what() + " (the image is " + describe(format()) + ")");
  }
  stage_name_.clear();
  ++stage_index_;
}

void Planner::add_side_output(const std::string& name) {
  if (sides_.at(name) == Plan::kInput) throw StageError("the stage makes no `" + name + "`");
  outputs_.push_back(sides_.at(name));
}

void Planner::add_earlier_output(OutputRequest request) {
  const int image = next_earlier_image_++;
  const State before = std::exchange(now_, {.image = image, .format = images_.at(image)});
  if (!request.side.empty()) request.type = PixelType::float32;
  add_output(request, true);
  now_ = before;
}

void Planner::add_kept_output() {
  now_.is_open = false;
  const State before = now_;
  if (now_.waiting.size > 0 || now_.image < input_count() || std::ranges::count(outputs_, now_.image) > 0) {
    start_copy();
    // Samples that no stage has changed keep their type, where a float carries it exactly.
    if (size_of(before.format.type) <= 2) images_[now_.image].type = before.format.type;
  }
  outputs_.push_back(now_.image);
  now_ = before;
}

void Planner::add_output(const OutputRequest& request, bool is_last) {
  // Later stages need the floats, so only the last output can be stored by the pass that computes it.
  if (!is_last) now_.is_open = false;
  const State before = now_;
  if (format().alpha != Alpha::none && format().alpha != request.alpha) {
    map({.opcode = request.alpha == Alpha::straight ? Opcode::unpremultiply : Opcode::premultiply});
  }
  if (!now_.is_open) start_copy();
  images_[now_.image].type = request.type;
  maker().quantizer = {request.rounding == Rounding::nearest ? 0.5F : truncation_slack(request.type),
                       request.after_stages == 0};
  outputs_.push_back(now_.image);
  now_ = before;
}

Plan Planner::finish() && {
  std::vector<bool> read_later(images_.size());
  std::fill_n(read_later.begin(), input_count(), true);
  for (const int image : outputs_) read_later[image] = true;
  for (const PlannedMeasurement& measurement : measurements_) read_later[measurement.image] = true;
  for (Pass& pass : std::views::reverse(passes_)) {
    for (const Pass::Input& input : pass.inputs) {
      if (!read_later[input.image]) pass.last_reads.push_back(input.image);
      read_later[input.image] = true;
    }
  }
  const int other_inputs = input_count() - 1;
  Plan plan{std::move(images_), {}, std::move(outputs_), other_inputs, std::move(measurements_),
            std::move(notes_)};
  for (Pass& pass : passes_) plan.passes.push_back(std::make_shared<const Pass>(std::move(pass)));
  return plan;
}

std::uint64_t Planner::random_key() const { return options_.image_key + 0x9e3779b97f4a7c15U * stage_index_; }

void Planner::map(Instruction instruction) {
  instruction.colours = colours();
  while (!try_append(now_.is_open ? maker().epilogue : now_.waiting, instruction)) {
    if (now_.is_open) {
      now_.is_open = false;
    } else {
      start_copy();
    }
  }
  now_.format = format_left_by(instruction.opcode, format());
  if (now_.is_open) images_[now_.image] = format();

  std::vector<std::string>& steps = now_.is_open ? maker().steps : now_.waiting_steps;
  if (instruction.opcode == Opcode::premultiply || instruction.opcode == Opcode::unpremultiply) {
    steps.emplace_back(instruction.opcode == Opcode::premultiply ? "premultiply" : "unpremultiply");
  } else if (steps.empty() || steps.back() != stage_name_) {
    steps.push_back(stage_name_);
  }
}

void Planner::apply(std::shared_ptr<const Operation> operation, const std::vector<Held>& others) {
  prepare_for(*operation);
  start_pass(std::move(operation), others);
  passes_.back().steps.push_back(stage_name_);
}

Lowering::Held Planner::hold() {
  now_.is_open = false;
  held_.push_back({now_.image, now_.waiting, format().shape.channels});
  return static_cast<Held>(held_.size() - 1);
}

std::vector<Lowering::Held> Planner::neighbours() {
  const State own = now_;
  std::vector<Held> held;
  for (int image = 1; image <= std::ssize(options_.neighbours); ++image) {
    now_ = {.image = image, .format = images_[image]};
    if (format().alpha != own.format.alpha) map({.opcode = Opcode::premultiply});
    held.push_back(hold());
  }
  now_ = own;
  return held;
}

Lowering::Held Planner::measure(std::shared_ptr<const Operation> operation) {
  std::vector<std::string> names = operation->reported_values();
  if (names.size() > operation->output_shape().samples())
    throw std::logic_error(stage_name_ + " reports more values than it measures");
  const int image = run_aside(std::move(operation), "measure for " + stage_name_);
  if (!names.empty()) measurements_.push_back({stage_index_, stage_name_, std::move(names), image});
  held_.push_back({image, {}, images_[image].shape.channels});
  return static_cast<Held>(held_.size() - 1);
}

void Planner::offer(std::string_view name, std::shared_ptr<const Operation> operation) {
  const auto wanted = sides_.find(name);
  if (wanted == sides_.end()) return;
  wanted->second = run_aside(std::move(operation), stage_name_ + "'s " + wanted->first);
  images_[wanted->second].alpha = Alpha::none;
}

void Planner::note(std::string text) { notes_.push_back(stage_name_ + ": " + std::move(text)); }

int Planner::run_aside(std::shared_ptr<const Operation> operation, std::string step) {
  prepare_for(*operation);
  now_.is_open = false;
  const State before = now_;
  start_pass(std::move(operation), {});
  passes_.back().steps.push_back(std::move(step));
  return std::exchange(now_, before).image;
}

void Planner::prepare_for(const Operation& operation) {
  if (!operation.is_volumetric()) {
    if (format().shape.is_volume()) throw StageError("it works on pictures and matrices, not on volumes");
  } else if (now_.waiting.size > 0 || format().type != PixelType::float32) {
    start_copy();
  }
}

void Planner::start_pass(std::shared_ptr<const Operation> operation, const std::vector<Held>& others) {
  Pass& pass = passes_.emplace_back();
  pass.inputs.push_back({now_.image, now_.waiting, format().shape.channels});
  for (const Held other : others) pass.inputs.push_back(held_.at(static_cast<std::size_t>(other)));
  pass.steps = std::move(now_.waiting_steps);
  pass.output = static_cast<int>(images_.size());
  images_.push_back({operation->output_shape(), PixelType::float32, format().alpha});
  const bool fuses = !operation->is_volumetric();
  pass.operation = std::move(operation);
  now_ = {.image = pass.output, .format = images_.back(), .is_open = fuses};
}

void Planner::start_copy() { start_pass(std::make_shared<Shift>(format().shape), {}); }

}  // namespace pipeline
