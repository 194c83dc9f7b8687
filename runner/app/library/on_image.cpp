#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "runner/app/library/errors.h"
#include "runner/app/library/runs.h"
#include "runner/app/library/watch.h"
#include "runner/base/file.h"
#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/batch/devices.h"
#include "runner/engine/single_frame.h"
#include "runner/formats/pixel_edits.h"
#include "runner/frame/buffers.h"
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

// The caller's samples.
class MemoryFrame final : public SourceFrame {
 public:
  MemoryFrame(const BatchContext& context, const ImageFormat& format, SampleScale scale,
              std::span<const std::byte> samples, std::uint64_t key)
      : context_(context),
        format_(format),
        has_own_units_(scale == SampleScale::own_units),
        samples_(samples),
        key_(key) {}

  std::uint64_t image_key() const override { return key_; }

  FrameDescription describe() override {
    return description_of({format_.shape, has_own_units_ ? PixelType::float32 : format_.type, format_.alpha});
  }

  Picture read(std::span<const Encoding> /*accepted*/, Warnings& warnings) override {
    if (has_own_units_) {
      Losses losses;
      Picture picture = load_volume({array_format_of(format_), const_cast<std::byte*>(samples_.data())},
                                    context_.pool, losses);
      picture.format.alpha = format_.alpha;
      losses.report(NumberType::float32, warnings);
      return picture;
    }
    Picture picture = allocate_picture(format_, context_.pool);
    std::memcpy(picture.bytes.data(), samples_.data(), samples_.size());
    report_non_finite(picture, !context_.config.stages.empty(), warnings);
    return picture;
  }

 private:
  const BatchContext& context_;
  ImageFormat format_;
  bool has_own_units_;
  std::span<const std::byte> samples_;
  std::uint64_t key_;
};

// What the caller wants back.
struct Wanted {
  std::vector<OutputRequest> requests;  // The side outputs, then the image.
  SampleScale scale = SampleScale::picture;
  // Set where the stages give floats in the caller's units, which the host rounds to this.
  std::optional<ImageFormat> rounded;
  std::size_t budget_bytes = 0;
};

Wanted wanted_by(const Config& config, const ImageFormat& input, SampleScale scale,
                 const ImageOptions& options) {
  Wanted wanted{side_requests(config, options.side_outputs), scale};
  const Output& output = config.outputs.back();
  const bool is_final = output.after_stages == config.stages.size() && output.side.empty();
  PixelType type = is_final ? output.options.type.value_or(input.type) : input.type;
  if (options.type) type = pixel_type(*options.type);
  if (options.wants_image) {
    if (scale == SampleScale::own_units && type != PixelType::float32) {
      wanted.rounded = {format_after({input.shape, PixelType::float32, input.alpha}, config.stages).shape,
                        type, input.alpha};
      type = PixelType::float32;
    }
    wanted.requests.push_back(
        {config.stages.size(), type, input.alpha, is_final ? output.rounding : Rounding::nearest});
  }
  if (wanted.requests.empty()) throw UsageError("neither the image nor a side output is wanted");
  return wanted;
}

struct Outcome {
  ImageResult result;
  std::optional<Error> refusal;
  // A stop may come before the sequence has even started.
  std::optional<JobFailure> failure = JobFailure{JobFailure::Kind::cancelled};
};

class MemoryFrameSink final : public FrameSink {
 public:
  MemoryFrameSink(const Wanted& wanted, HostPool& pool, Outcome& outcome)
      : wanted_(wanted), pool_(pool), outcome_(outcome) {}

  std::vector<OutputForm> forms() const override {
    std::vector<OutputForm> forms;
    for (const OutputRequest& request : wanted_.requests) forms.push_back({request});
    return forms;
  }

  // A file that is larger than the budget runs alone, but here the host process would pay for it.
  MemoryNeed memory(const FrameBytes& bytes) const override {
    const std::size_t needed =
        bytes.images + bytes.working + (wanted_.rounded ? wanted_.rounded->bytes() : 0);
    if (needed <= wanted_.budget_bytes) return {needed};
    outcome_.refusal.emplace(
        Error::Kind::memory,
        fmt::format("this request needs {} of memory, and the budget is {}; ask for less, or raise "
                    "run.memory",
                    describe_size(needed), describe_size(wanted_.budget_bytes)));
    throw std::runtime_error(outcome_.refusal->what());
  }

  void write(std::vector<Outputs> outputs, Warnings& warnings) override {
    for (std::size_t i = 0; i < wanted_.requests.size(); ++i) {
      const OutputRequest& request = wanted_.requests[i];
      Picture picture = std::move(outputs.front()[i]);
      if (request.side.empty() && wanted_.rounded) picture = round(picture, request.rounding, warnings);
      (request.side.empty() ? outcome_.result.image : outcome_.result.side_outputs[request.side]) =
          public_image(std::move(picture), wanted_.scale);
    }
  }

 private:
  Picture round(const Picture& floats, Rounding rounding, Warnings& warnings) const {
    Picture picture = allocate_picture(*wanted_.rounded, pool_);
    Losses losses;
    store_volume(floats, {array_format_of(picture.format), picture.bytes.data()}, rounding, losses);
    losses.report(number_type(picture.format.type), warnings);
    return picture;
  }

  const Wanted& wanted_;
  HostPool& pool_;
  Outcome& outcome_;
};

class MemorySink final : public SequenceSink {
 public:
  MemorySink(const Wanted& wanted, HostPool& pool, Outcome& outcome)
      : wanted_(wanted), pool_(pool), outcome_(outcome) {}

  std::unique_ptr<FrameSink> open(SourceFrame& /*frame*/, const FrameDescription& /*description*/) override {
    return std::make_unique<MemoryFrameSink>(wanted_, pool_, outcome_);
  }
  void record(std::size_t /*frame*/, const FrameRecord& record) override {
    outcome_.result.warnings = record.findings.warnings;
  }
  void finish(const std::optional<SequenceFailure>& failure) override {
    outcome_.failure = failure ? std::optional(failure->failure) : std::nullopt;
  }

 private:
  const Wanted& wanted_;
  HostPool& pool_;
  Outcome& outcome_;
};

}  // namespace

ImageResult run_on_image(const BatchContext& context, const ImageLayout& layout,
                         std::span<const std::byte> samples, const ImageOptions& options,
                         const RunControl& control) {
  const Config& config = context.config;
  const ImageFormat format =
      with_public_errors([&] { return checked_format(layout, samples.size(), config.max_pixels); });
  Wanted wanted = with_public_errors([&] { return wanted_by(config, format, layout.scale, options); });
  const ScheduleOptions schedule = schedule_options_for(config);
  wanted.budget_bytes = schedule.budget_bytes;
  std::vector<ImageName> names;
  for (const OutputRequest& request : wanted.requests) names.push_back({request.after_stages, request.side});
  const Chain chain(config.stages, names);

  Outcome outcome;
  const auto make = [&](std::size_t /*index*/) {
    auto frame = std::make_unique<MemoryFrame>(context, format, layout.scale, samples,
                                               hash_text(without_extension(options.name)));
    return Sequence{std::make_unique<SingleFrame>(std::move(frame)),
                    std::make_unique<MemorySink>(wanted, context.pool, outcome)};
  };
  std::atomic<std::size_t> finished = 0;
  const auto work = [&](std::atomic<bool>& stop) {
    run_sequences({chain, {&context.backend}, context.pool, schedule}, {1, make}, stop);
    if (outcome.refusal) throw Error(*outcome.refusal);
    if (outcome.failure) throw error_for(*outcome.failure);
    finished = 1;
  };
  watch(control, work, [&] { return RunProgress{finished, 1}; });
  return std::move(outcome.result);
}

}  // namespace pipeline
