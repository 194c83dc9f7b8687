#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "runner/app/library/array_source.h"
#include "runner/app/library/errors.h"
#include "runner/app/library/runs.h"
#include "runner/app/library/watch.h"
#include "runner/base/text.h"
#include "runner/batch/size_limits.h"
#include "runner/engine/in_turn.h"
#include "runner/frame/conversion.h"
#include "stages/core/projection_stage.h"
#include "stages/core/series_stage.h"

namespace pipeline {
namespace {

std::map<std::string, ArrayFrames> checked_images(const Config& config, const ArrayFrames& input,
                                                  const std::map<std::string, InputArray>& given) {
  std::map<std::string, ArrayFrames> images;
  for (const std::string& name : config.given_images) {
    const auto found = given.find(name);
    if (found == given.end()) throw UsageError("the call does not give the image " + in_quotes(name));
    const ArrayFrames image(found->second.layout, found->second.data, config.max_pixels);
    const std::optional<int> device = image.layout().cuda_device;
    if (device && device != input.layout().cuda_device)
      throw UsageError(
          fmt::format("the image {} is on cuda:{}, and the input is not", in_quotes(name), *device));
    for (const char axis : {'N', 'T'}) {
      if (image.size_along(axis) == 1 || image.size_along(axis) == input.size_along(axis)) continue;
      throw UsageError(fmt::format("the image {} has {} along {}, and the input has {}", in_quotes(name),
                                   image.size_along(axis), axis, input.size_along(axis)));
    }
    images.emplace(name, image);
  }
  for (const auto& [name, image] : given) {
    if (!images.contains(name))
      throw UsageError("the pipeline takes no image named " + in_quotes(name) + " from the call");
  }
  return images;
}

std::vector<OutputRequest> side_requests(const Config& config, const std::vector<std::string>& names) {
  std::map<std::string, std::size_t> after_stages;
  std::vector<std::string> known;
  for (std::size_t i = 0; i < config.stages.size(); ++i) {
    for (const std::string& name : config.stages[i].side_outputs) {
      after_stages[name] = i + 1;
      known.push_back(name);
    }
  }
  std::vector<OutputRequest> requests;
  for (const std::string& name : names) {
    if (!after_stages.contains(name)) {
      throw UsageError("no stage has the side output " + in_quotes(name) +
                       (known.empty() ? "" : suggestion(name, known)));
    }
    if (std::ranges::count(requests, name, &OutputRequest::side) == 0)
      requests.push_back({.after_stages = after_stages[name], .side = name});
  }
  std::ranges::stable_sort(requests, {}, &OutputRequest::after_stages);
  return requests;
}

// One of the arrays that the caller gets back.
struct Result {
  OutputRequest request;
  ImageFormat format;  // Of each frame. The stages give floats where the samples count in their own units.
  OutputArray array;
  // The engine's own buffer becomes the result, which saves a copy and its memory.
  bool takes_buffer = false;
};

bool is_sum(const NamedStage& named) {
  return as_projection(named) != nullptr && as_projection(named)->method() == ProjectionStage::Method::sum;
}

// The side outputs in the chain's order, and then the image.
std::vector<Result> results_for(const CallersArrays& arrays, const ArrayOptions& options) {
  const Config& config = arrays.context.config;
  const ArrayFrames& input = arrays.input;
  const FrameDescription description = describe_first_frame(arrays);
  std::vector<Result> results;
  for (const OutputRequest& request : side_requests(config, options.side_outputs)) {
    const auto stages = std::span(config.stages).first(request.after_stages);
    results.push_back({request, side_output_format(description, stages, request.side)});
  }
  if (options.wants_image) {
    const Output& output = config.outputs.back();
    const bool is_final = output.after_stages == config.stages.size() && output.side.empty();
    ImageFormat format = description_after(description, config.stages).format;
    const bool outgrows_type = is_integer(input.format().type) && std::ranges::any_of(config.stages, is_sum);
    const PixelType usual = outgrows_type ? PixelType::float32 : input.format().type;
    format.type = is_final ? output.options.type.value_or(usual) : usual;
    if (options.type) format.type = pixel_type(*options.type);
    results.push_back({{config.stages.size(), input.has_own_units() ? PixelType::float32 : format.type,
                        format.alpha, is_final ? output.rounding : Rounding::nearest},
                       format});
  }
  if (results.empty()) throw UsageError("neither the image nor a side output is wanted");
  largest_within_limit(config, config.stages, description);

  for (Result& result : results) {
    result.array.layout = input.layout_of(result.format);
    std::string order = result.array.layout.axes;
    std::erase_if(order, [](char axis) { return axis == 'N' || axis == 'T'; });
    result.takes_buffer = !options.allocate && arrays.resident == nullptr && input.count() == 1 &&
                          result.request.type == result.format.type &&
                          std::string_view("ZYXC").find(order) != std::string_view::npos;
  }
  return results;
}

// A file that is larger than the budget runs alone, but here the host process would pay for it.
Error over_budget(double needed, std::size_t budget) {
  return {
      Error::Kind::memory,
      fmt::format("this request needs {} of memory, and the budget is {}; ask for less, or raise run.memory",
                  describe_size(static_cast<std::size_t>(std::min(needed, 0x1p63))), describe_size(budget))};
}

void keep_buffer(OutputArray& array, HostBuffer buffer) {
  const auto owner = std::make_shared<HostBuffer>(std::move(buffer));
  array.data = owner->data();
  array.owner = owner;
}

void allocate_result(Result& result, const CallersArrays& arrays, const ArrayOptions& options,
                     std::size_t budget) {
  if (result.takes_buffer || result.array.data != nullptr) return;
  const double bytes = static_cast<double>(result.format.bytes()) * static_cast<double>(arrays.input.count());
  if (arrays.resident == nullptr && bytes > static_cast<double>(budget)) throw over_budget(bytes, budget);
  if (options.allocate) {
    result.array.data = options.allocate(result.array.layout);
    return;
  }
  with_public_errors([&] {
    const auto size = static_cast<std::size_t>(std::min(bytes, 0x1p63));
    if (arrays.resident == nullptr) return keep_buffer(result.array, arrays.context.pool.allocate(size));
    result.array.owner = arrays.resident->allocate(size);
    result.array.data = result.array.owner.get();
  });
}

struct Run {
  const CallersArrays& arrays;
  std::vector<Result> results;
  std::size_t budget_bytes = 0;

  std::atomic<std::size_t> finished = 0;
  Findings findings;
  std::optional<Error> refusal;
  // A stop may come before the sequence has even started.
  std::optional<JobFailure> failure = JobFailure{JobFailure::Kind::cancelled};

  RunProgress progress() const { return {finished, static_cast<std::size_t>(arrays.input.count())}; }
};

class ArrayFrameSink final : public FrameSink {
 public:
  ArrayFrameSink(Run& run, std::int64_t index) : run_(run), index_(index) {}

  std::vector<OutputForm> forms() const override {
    std::vector<OutputForm> forms;
    for (const Result& result : run_.results) forms.push_back({result.request});
    return forms;
  }

  MemoryNeed memory(const FrameBytes& bytes) const override {
    std::size_t needed = bytes.images + bytes.working;
    for (const Result& result : run_.results) needed += result.takes_buffer ? 0 : result.format.bytes();
    if (needed <= run_.budget_bytes) return {needed};
    run_.refusal = over_budget(static_cast<double>(needed), run_.budget_bytes);
    throw std::runtime_error(run_.refusal->what());
  }

  void write(std::vector<Outputs> outputs, Warnings& warnings) override {
    for (std::size_t i = 0; i < run_.results.size(); ++i)
      store(outputs.front()[i], run_.results[i], warnings);
  }

 private:
  void store(Picture& picture, Result& result, Warnings& warnings) const {
    const Shape& shape = result.format.shape;
    if (picture.format.shape != shape) throw IoError("the results of the frames differ in size");
    if (result.takes_buffer) return keep_buffer(result.array, std::move(picture.bytes));
    const ArrayFrames frames(result.array.layout, result.array.data, UINT64_MAX);
    const StridedSamples to = frames.frame(index_ / frames.size_along('T'), index_ % frames.size_along('T'));
    const Rounding rounding = result.request.rounding;
    if (run_.arrays.resident != nullptr) {
      return run_.arrays.resident->copy(
          {shape, packed_samples(picture.on_device.get(), picture.format), to, false, rounding});
    }
    Losses losses;
    convert(view_of(packed_samples(picture.bytes.data(), picture.format), shape), view_of(to, shape),
            {.rounding = rounding, .is_computed = true}, losses);
    losses.report(number_type(to.type), warnings);
  }

  Run& run_;
  std::int64_t index_;
};

class ArraySink final : public SequenceSink {
 public:
  explicit ArraySink(Run& run) : run_(run) {}

  std::unique_ptr<FrameSink> open(SourceFrame& /*frame*/, const FrameDescription& description) override {
    return std::make_unique<ArrayFrameSink>(run_, description.number);
  }
  void record(std::size_t frame, const FrameRecord& record) override {
    for (const std::string& warning : record.findings.warnings) run_.findings.warn(warning);
    run_.finished = frame + 1;
  }
  void finish(const std::optional<SequenceFailure>& failure) override {
    run_.failure = failure ? std::optional(failure->failure) : std::nullopt;
  }

 private:
  Run& run_;
};

Sequence sequence_for(Run& run, const Engine& engine) {
  return {make_array_source(run.arrays, engine.chain.reach()), std::make_unique<ArraySink>(run)};
}

void run_from_host(Run& run, const Engine& engine, const RunControl& control) {
  const auto work = [&](std::atomic<bool>& stop) {
    run_sequences(engine, {1, [&](std::size_t /*index*/) { return sequence_for(run, engine); }}, stop);
    if (run.refusal) throw Error(*run.refusal);
    if (run.failure) throw error_for(*run.failure);
  };
  watch(control, work, [&] { return run.progress(); });
}

void run_on_device(Run& run, const Engine& engine, const ArrayOptions& options, const RunControl& control) {
  std::exception_ptr callers_own;
  const auto after_frame = [&] {
    if (control.stop.stop_requested()) throw error_for({JobFailure::Kind::cancelled});
    try {
      if (control.on_progress) control.on_progress(run.progress());
    } catch (...) {
      callers_own = std::current_exception();
      throw;
    }
  };
  try {
    run.arrays.resident->take_turn(options.stream, options.waits_for_device,
                                   [&] { run_in_turn(engine, sequence_for(run, engine), after_frame); });
  } catch (...) {
    if (callers_own) throw;
    rethrow_as_error();
  }
}

ArrayResult run_frames(const Config& config, SharedDevices& devices, const InputArray& input,
                       const ArrayOptions& options, const RunControl& control) {
  const std::optional<int> card = input.layout.cuda_device;
  ResidentBackend* const resident =
      with_public_errors([&] { return card ? &devices.resident(config, *card) : nullptr; });
  const BatchContext context{config, devices.pool(), card ? *resident : devices.backend(config)};
  const CallersArrays arrays = with_public_errors([&] {
    const ArrayFrames frames(input.layout, input.data, config.max_pixels);
    return CallersArrays{context, resident, frames, checked_images(config, frames, options.images),
                         options.name};
  });
  Run run{arrays, with_public_errors([&] { return results_for(arrays, options); }),
          devices.schedule().budget_bytes};
  const auto allocate = [&](Result& result) { allocate_result(result, arrays, options, run.budget_bytes); };
  for (const std::string& name : options.side_outputs)
    allocate(*std::ranges::find(run.results, name, [](const Result& each) { return each.request.side; }));
  allocate(run.results.back());

  std::vector<ImageName> names;
  for (const Result& result : run.results)
    names.push_back({result.request.after_stages, result.request.side});
  const Chain chain(config.stages, names);
  const Engine engine{chain, {&context.backend}, context.pool, devices.schedule()};
  if (card) {
    run_on_device(run, engine, options, control);
  } else {
    run_from_host(run, engine, control);
  }

  ArrayResult all{.warnings = std::move(run.findings.warnings)};
  for (Result& result : run.results)
    (result.request.side.empty() ? all.image : all.side_outputs[result.request.side]) =
        std::move(result.array);
  return all;
}

ArrayLayout with_axis_renamed(ArrayLayout layout, char from, char to) {
  std::ranges::replace(layout.axes, from, to);
  return layout;
}

// For a stage that compares the volumes of a scan, as it gets those of a 4-D file.
ArrayResult run_with_time_as_channels(const Config& config, SharedDevices& devices, const InputArray& input,
                                      const ArrayOptions& given, const RunControl& control) {
  if (input.layout.axes.find('C') != std::string::npos)
    throw Error(Error::Kind::usage, "a stage that compares the volumes of a scan takes T or C, and not both");
  ArrayOptions options = given;
  for (auto& [name, image] : options.images) image.layout = with_axis_renamed(image.layout, 'T', 'C');
  if (given.allocate)
    options.allocate = [&](const ArrayLayout& layout) {
      return given.allocate(with_axis_renamed(layout, 'C', 'T'));
    };
  ArrayResult result =
      run_frames(config, devices, {with_axis_renamed(input.layout, 'T', 'C'), input.data}, options, control);
  result.image.layout = with_axis_renamed(result.image.layout, 'C', 'T');
  for (auto& [name, array] : result.side_outputs) array.layout = with_axis_renamed(array.layout, 'C', 'T');
  return result;
}

}  // namespace

ArrayResult run_on_array(const Config& config, SharedDevices& devices, InputArray input, ArrayOptions options,
                         const RunControl& control) {
  if (config.counts_as_stored) {
    input.layout.scale = SampleScale::own_units;
    for (auto& [name, image] : options.images) {
      if (!is_only_a_mask(config, name)) image.layout.scale = SampleScale::own_units;
    }
  }
  const bool joins_time =
      input.layout.axes.find('T') != std::string::npos && reads_whole_series(config.stages);
  return (joins_time ? run_with_time_as_channels : run_frames)(config, devices, input, options, control);
}

}  // namespace pipeline
