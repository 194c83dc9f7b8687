#include "runner/chain/pass_packer.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "stages/shared/combine.h"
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

PassPacker::PassPacker(std::vector<ImageFormat> inputs)
    : images_(std::move(inputs)), now_{.format = images_.front()} {}

void PassPacker::add_step(std::vector<std::string>& steps) const {
  if (!step_.empty() && (steps.empty() || steps.back() != step_)) steps.push_back(step_);
}

void PassPacker::map(Instruction instruction) {
  instruction.colours = format().alpha == Alpha::none ? format().shape.channels : format().alpha_channel();
  while (!try_append(now_.is_open ? maker().epilogue : now_.waiting, instruction)) {
    if (now_.is_open) {
      close();
    } else {
      start_copy();
    }
  }
  now_.format = format_left_by(instruction.opcode, format());
  if (now_.is_open) images_[now_.image] = format();

  std::vector<std::string>& steps = now_.is_open ? maker().steps : now_.waiting_steps;
  if (instruction.opcode == Opcode::premultiply || instruction.opcode == Opcode::unpremultiply) {
    steps.emplace_back(instruction.opcode == Opcode::premultiply ? "premultiply" : "unpremultiply");
  } else {
    add_step(steps);
  }
}

void PassPacker::apply(std::shared_ptr<const Operation> operation, const std::vector<Held>& others) {
  prepare_for(*operation);
  start_pass(std::move(operation), others);
  passes_.back().steps.push_back(step_);
}

void PassPacker::combine(const CombineStep& step, const std::vector<Held>& others,
                         std::function<float()> factor) {
  const auto* earlier = now_.is_open ? dynamic_cast<const Combine*>(maker().operation.get()) : nullptr;
  const bool joins = earlier != nullptr && earlier->steps_left() >= 2 &&
                     std::ranges::all_of(others, [&](Held other) { return index_of(other) < now_.image; });
  const auto combine =
      joins ? std::make_shared<Combine>(*earlier) : std::make_shared<Combine>(format().shape);
  if (!joins) start_pass(combine, {});
  Pass& pass = maker();
  if (pass.epilogue.size > 0) {
    combine->add_program(format().shape.channels);
    pass.inputs.push_back(
        {pass.inputs.front().image, std::exchange(pass.epilogue, {}), format().shape.channels});
  }
  std::vector<Shape> shapes;
  for (const Held other : others) {
    pass.inputs.push_back(state_of(other).as_input());
    shapes.push_back(format_of(other).shape);
  }
  combine->add(step, shapes, std::move(factor));
  pass.operation = combine;
  add_step(pass.steps);
}

void PassPacker::gather(const std::vector<Place>& places, Alpha alpha, bool is_exact) {
  const Held first = places.front().image;
  bool is_one_image = std::ssize(places) == format_of(first).shape.channels;
  for (int i = 0; i < std::ssize(places); ++i)
    is_one_image &= places[i].image == first && places[i].channel == i;
  if (is_one_image) {
    resume(first);
    now_.format.alpha = alpha;
  } else {
    start_gather(places, {format_of(first).shape}, is_exact);
    images_.back().alpha = now_.format.alpha = alpha;
  }
}

void PassPacker::gather(const std::vector<Place>& places, const ChannelGather::Placement& placement) {
  start_gather(places, placement, true);
  images_.back().alpha = now_.format.alpha = Alpha::none;
}

void PassPacker::start_gather(const std::vector<Place>& places, const ChannelGather::Placement& placement,
                              bool is_exact) {
  std::vector<Held> sources;
  std::vector<ChannelPick> picks;
  for (const Place& place : places) {
    const auto source = std::ranges::find(sources, place.image) - sources.begin();
    if (source == std::ssize(sources)) sources.push_back(place.image);
    picks.push_back({static_cast<int>(source), place.channel});
  }
  resume(sources.front());
  start_pass(std::make_shared<ChannelGather>(format().shape, std::move(picks), placement, is_exact),
             {sources.begin() + 1, sources.end()});
  passes_.back().steps.emplace_back("gather channels");
}

PassPacker::Held PassPacker::hold() {
  close();
  held_.push_back(now_);
  return static_cast<Held>(held_.size() - 1);
}

PassPacker::Held PassPacker::input(int image) {
  return aside([&] { now_ = {.image = image, .format = images_.at(image)}; });
}

PassPacker::Held PassPacker::aside(const std::function<void()>& work) {
  const State before = now_;
  work();
  const Held result = hold();
  now_ = before;
  return result;
}

void PassPacker::flush() {
  if (now_.waiting.size > 0) start_copy();
  close();
}

void PassPacker::prepare_for(const Operation& operation) {
  if (!operation.is_volumetric()) {
    if (format().shape.is_volume()) throw StageError("it works on pictures and matrices, not on volumes");
  } else if (now_.waiting.size > 0 || format().type != PixelType::float32) {
    start_copy();
  }
}

int PassPacker::store(PixelType type, Quantizer quantizer, Alpha alpha) {
  const State before = now_;
  if (!now_.is_open) start_copy();
  images_[now_.image].type = type;
  images_[now_.image].alpha = alpha;
  maker().quantizer = quantizer;
  return std::exchange(now_, before).image;
}

int PassPacker::store_unchanged(const std::vector<int>& taken) {
  close();
  const State before = now_;
  if (now_.waiting.size > 0 || now_.image < input_count() || std::ranges::count(taken, now_.image) > 0) {
    start_copy();
    maker().quantizer.keep_non_finite = before.waiting.size == 0;
    // Samples that no stage has changed keep their type, where a float carries it exactly.
    if (size_of(before.format.type) <= 2) images_[now_.image].type = before.format.type;
  }
  return std::exchange(now_, before).image;
}

void PassPacker::finish(Plan& plan) && {
  std::vector<bool> read_later(images_.size());
  std::fill_n(read_later.begin(), input_count(), true);
  for (const int image : plan.outputs) read_later[image] = true;
  for (const PlannedMeasurement& measurement : plan.measurements) read_later[measurement.image] = true;
  for (Pass& pass : std::views::reverse(passes_)) {
    for (const Pass::Input& input : pass.inputs) {
      if (!read_later[input.image]) pass.last_reads.push_back(input.image);
      read_later[input.image] = true;
    }
  }
  plan.other_inputs = input_count() - 1;
  plan.images = std::move(images_);
  for (Pass& pass : passes_) plan.passes.push_back(std::make_shared<const Pass>(std::move(pass)));
}

void PassPacker::start_pass(std::shared_ptr<const Operation> operation, const std::vector<Held>& others) {
  Pass& pass = passes_.emplace_back();
  pass.inputs.push_back(now_.as_input());
  for (const Held other : others) pass.inputs.push_back(state_of(other).as_input());
  pass.steps = std::move(now_.waiting_steps);
  pass.output = static_cast<int>(images_.size());
  images_.push_back({operation->output_shape(), PixelType::float32, format().alpha});
  const bool fuses = !operation->is_volumetric();
  pass.operation = std::move(operation);
  now_ = {.image = pass.output, .format = images_.back(), .is_open = fuses};
}

void PassPacker::start_copy() { start_pass(std::make_shared<Shift>(format().shape), {}); }

}  // namespace pipeline
