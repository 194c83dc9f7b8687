#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "runner/app/library/errors.h"
#include "runner/app/library/runs.h"
#include "runner/app/library/watch.h"
#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/batch/devices.h"
#include "runner/formats/pixel_edits.h"
#include "runner/frame/conversion.h"

namespace pipeline {
namespace {

static_assert(static_cast<int>(SampleType::float64) == static_cast<int>(PixelType::float64));
static_assert(static_cast<int>(AlphaChannel::premultiplied) == static_cast<int>(Alpha::premultiplied));

PixelType pixel_type(SampleType type) {
  if (type > SampleType::float64) throw UsageError("the sample type is none of SampleType's");
  return static_cast<PixelType>(type);
}

ImageFormat checked_format(const ImageLayout& layout, std::size_t bytes, std::uint64_t max_pixels) {
  const ImageFormat format{{layout.width, layout.height, layout.channels, layout.depth},
                           pixel_type(layout.type),
                           static_cast<Alpha>(layout.alpha)};
  if (std::min({layout.width, layout.height, layout.depth, layout.channels}) < 1)
    throw UsageError("the image is empty: its width, height, depth and channels must be at least 1");
  if (format.alpha != Alpha::none && (layout.channels == 1 || layout.channels == 3))
    throw UsageError(fmt::format("an image of {} has no alpha", counted(layout.channels, "channel")));
  // In floating point, where sides that make no sense cannot overflow.
  const double rows = static_cast<double>(layout.height) * layout.depth;
  const double expected = rows * layout.width * layout.channels * size_of(format.type);
  if (expected != static_cast<double>(bytes)) {
    throw UsageError(
        fmt::format("the image ({}) takes {} bytes, and {} were given", describe(format), expected, bytes));
  }
  if (rows > std::numeric_limits<int>::max() || format.shape.pixels() > max_pixels) {
    throw UsageError(fmt::format("the image ({}) has more than {} pixels; raise it with limits.pixels",
                                 describe(format), max_pixels));
  }
  return format;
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

Image public_image(Picture picture, SampleScale scale) {
  const auto [shape, type, alpha] = picture.format;
  const std::size_t size = picture.format.bytes();
  const auto owner = std::make_shared<const HostBuffer>(std::move(picture.bytes));
  return {{shape.width, shape.height, shape.depth, shape.channels, static_cast<SampleType>(type), scale,
           static_cast<AlphaChannel>(alpha)},
          {owner->data(), size},
          owner};
}

// One image from the caller's memory to the result.
class Call {
 public:
  Call(const BatchContext& context, const ImageLayout& layout, std::span<const std::byte> samples,
       const ImageOptions& options)
      : context_(context),
        samples_(samples),
        scale_(layout.scale),
        format_(checked_format(layout, samples.size(), context.config.max_pixels)),
        requests_(side_requests(context.config, options.side_outputs)) {
    const Config& config = context.config;
    ImageFormat planned = format_;
    if (is_array()) planned.type = PixelType::float32;
    const Output& output = config.outputs.back();
    const bool is_final = output.after_stages == config.stages.size() && output.side.empty();
    rounding_ = is_final ? output.rounding : Rounding::nearest;
    type_ = is_final ? output.options.type.value_or(format_.type) : format_.type;
    if (options.type) type_ = pixel_type(*options.type);
    if (options.wants_image)
      requests_.push_back(
          {config.stages.size(), is_array() ? planned.type : type_, format_.alpha, rounding_});
    if (requests_.empty()) throw UsageError("neither the image nor a side output is wanted");
    plan_ = make_plan(planned, config.stages, requests_,
                      {.image_key = hash_text(without_extension(options.name))});
  }

  std::size_t bytes_needed() const {
    std::size_t bytes = plan_.images[Plan::kInput].bytes() + context_.backend.working_bytes(plan_);
    for (const int image : plan_.outputs) bytes += plan_.images[image].bytes();
    if (is_converted_back()) bytes += plan_.images[plan_.outputs.back()].shape.samples() * size_of(type_);
    return bytes;
  }

  std::size_t open(Job& job) const {
    job.plan = plan_;
    return bytes_needed();
  }

  void read(Job& job) {
    result.warnings.clear();
    if (is_array()) {
      Losses losses;
      job.input = load_volume({array_format_of(format_), const_cast<std::byte*>(samples_.data())},
                              context_.pool, losses);
      job.input.format.alpha = format_.alpha;
      losses.report(NumberType::float32, result.warnings);
    } else {
      job.input = {.format = format_, .bytes = context_.pool.allocate(samples_.size())};
      std::memcpy(job.input.bytes.data(), samples_.data(), samples_.size());
      report_non_finite(job.input, !context_.config.stages.empty(), result.warnings);
    }
  }

  void write(Job& job) {
    result.warnings.insert(result.warnings.end(), job.plan.notes.begin(), job.plan.notes.end());
    for (std::size_t i = 0; i < requests_.size(); ++i) {
      Picture picture = std::move(job.outputs[i]);
      if (!requests_[i].side.empty()) {
        result.side_outputs[requests_[i].side] = public_image(std::move(picture), scale_);
      } else {
        if (is_converted_back()) picture = in_own_units(picture);
        result.image = public_image(std::move(picture), scale_);
      }
    }
  }

  ImageResult result;
  // A job that a stop cuts short is never finished, and keeps this.
  std::optional<JobFailure> failure = JobFailure{JobFailure::Kind::cancelled};

 private:
  bool is_array() const { return scale_ == SampleScale::own_units; }
  bool is_converted_back() const {
    return is_array() && type_ != PixelType::float32 && requests_.back().side.empty();
  }

  Picture in_own_units(const Picture& floats) {
    const ImageFormat format{floats.format.shape, type_, floats.format.alpha};
    Picture picture{.format = format, .bytes = context_.pool.allocate(format.bytes())};
    Losses losses;
    store_volume(floats, {array_format_of(format), picture.bytes.data()}, rounding_, losses);
    losses.report(number_type(type_), result.warnings);
    return picture;
  }

  const BatchContext& context_;
  std::span<const std::byte> samples_;
  SampleScale scale_;
  ImageFormat format_;
  std::vector<OutputRequest> requests_;
  PixelType type_ = PixelType::float32;
  Rounding rounding_ = Rounding::nearest;
  Plan plan_;
};

class CallTask final : public Task {
 public:
  explicit CallTask(Call& call) : call_(call) {}

  std::size_t open(Job& job) override { return call_.open(job); }
  void read(Job& job) override { call_.read(job); }
  void write(Job& job) override { call_.write(job); }
  void finish(Job& job) override { call_.failure = job.failure; }

 private:
  Call& call_;
};

}  // namespace

ImageResult run_on_image(const BatchContext& context, const ImageLayout& layout,
                         std::span<const std::byte> samples, const ImageOptions& options,
                         const RunControl& control) {
  Call call = with_public_errors([&] { return Call(context, layout, samples, options); });
  const ScheduleOptions schedule = schedule_options_for(context.config);
  if (call.bytes_needed() > schedule.budget_bytes) {
    throw Error(Error::Kind::memory,
                fmt::format("this request needs {} of memory, and the budget is {}; ask for less, or raise "
                            "run.memory",
                            describe_size(call.bytes_needed()), describe_size(schedule.budget_bytes)));
  }
  std::atomic<std::size_t> finished = 0;
  const auto work = [&](std::atomic<bool>& stop) {
    run_tasks(
        1, [&](std::size_t) { return std::make_unique<CallTask>(call); }, context.backend, schedule, stop);
    if (call.failure) throw error_for(*call.failure);
    finished = 1;
  };
  watch(control, work, [&] { return RunProgress{finished, 1}; });
  return std::move(call.result);
}

}  // namespace pipeline
