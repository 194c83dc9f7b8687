#include "runner/app/preview/samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <iterator>

#include "runner/app/preview/before_and_after.h"
#include "runner/batch/array_sweep.h"
#include "runner/batch/groups.h"
#include "runner/batch/input_frame.h"
#include "runner/batch/sources.h"
#include "stages/core/series_stage.h"

namespace pipeline {
namespace {

// About a second of footage.
constexpr std::size_t kFramesApart = 24;
constexpr std::size_t kMostChannels = 8;

const InputFrame& as_input(const SourceFrame& frame) { return dynamic_cast<const InputFrame&>(frame); }

// Every `step`th frame of a source, until there are enough. Of a stack, the middle slice at times far apart.
class FewFrames final : public SequenceSource {
 public:
  FewFrames(std::unique_ptr<SequenceSource> source, std::size_t count, std::size_t step)
      : source_(std::move(source)), count_(count), step_(step) {}

  std::optional<FrameWindow> next() override {
    std::optional<FrameWindow> window = taken_ < count_ ? source_->next() : std::nullopt;
    if (!window || !window->frame) return window;
    window->frame->description();
    if (!is_wanted(as_input(window->frame->source()).origin())) return FrameWindow();
    ++taken_;
    return window;
  }

 private:
  bool is_wanted(const FrameOrigin& origin) {
    // A frame may come once more for an earlier `save`.
    if (!origin.outputs.is_last()) return false;
    if (!origin.sweep) return seen_++ % step_ == 0;
    const FrameGrid& grid = origin.sweep->grid;
    const std::size_t apart = (grid.positions * grid.times + count_ - 1) / count_;
    return origin.place.slice == grid.slices / 2 && seen_++ % apart == 0;
  }

  std::unique_ptr<SequenceSource> source_;
  std::size_t count_;
  std::size_t step_;
  std::size_t seen_ = 0;
  std::size_t taken_ = 0;
};

// The page takes floats for linear light, and whole numbers for what a screen shows as it is.
OutputRequest request_for(std::size_t stages, const FrameDescription& image, const FrameOrigin& origin) {
  const std::string& transfer = image.color.transfer;
  const bool is_encoded =
      transfer.empty() ? is_integer(image.format.type) || origin.video != nullptr : transfer != "linear";
  PixelType type = image.format.type == PixelType::uint8 ? PixelType::uint8 : PixelType::uint16;
  if (!is_encoded) type = PixelType::float32;
  return {.after_stages = stages, .type = type, .alpha = image.format.alpha, .is_main_layer = !origin.array};
}

std::string name_of(const WorkItem& item, const FrameOrigin& origin) {
  std::string name = item.input.name;
  if (origin.video != nullptr) name += fmt::format(", frame {}", origin.number);
  if (!origin.sweep) return name;
  const FrameGrid& grid = origin.sweep->grid;
  if (grid.positions > 1) name += fmt::format(", position {}", origin.place.position + 1);
  if (grid.times > 1) name += fmt::format(", time {}", origin.place.time + 1);
  if (grid.slices > 1) name += fmt::format(", slice {}", origin.place.slice + 1);
  return name;
}

// A frame gives one of these, or one for each channel that is a picture of its own.
struct View {
  PreviewSample sample;
  std::optional<std::pair<int, int>> channels;  // Before and after.
};

std::vector<View> views_of(const PreviewSample& whole, const Channels& before, const Channels& after,
                           bool is_series) {
  const auto middle = [](const Channels& channels) { return static_cast<int>(channels.size() / 2); };
  if (is_series) return {{whole, std::pair(middle(before), middle(after))}};
  if (before.size() == 1 || !is_stack_channel(before.front())) return {{whole}};
  std::vector<View> views;
  for (const Channel& channel : after) {
    if (views.size() == kMostChannels) break;
    const auto same =
        static_cast<std::size_t>(std::ranges::find(before, channel.name, &Channel::name) - before.begin());
    // `channels` renames a lone channel, whose origin is then unknown.
    if (same == before.size()) continue;
    views.push_back({whole, std::pair(static_cast<int>(same), static_cast<int>(&channel - after.data()))});
    views.back().sample.name += ", channel " + plain_name(channel);
  }
  if (!views.empty()) return views;
  views.push_back({whole, std::pair(0, 0)});
  views.back().sample.warnings.emplace_back("the picture before is the stack's first channel");
  return views;
}

class SampleFrameSink final : public FrameSink {
 public:
  SampleFrameSink(std::vector<OutputForm> forms, ShowOptions options, HostPool& pool,
                  std::vector<View>& views)
      : forms_(std::move(forms)), options_(options), pool_(pool), views_(views) {}

  std::vector<OutputForm> forms() const override { return forms_; }
  MemoryNeed memory(const FrameBytes& bytes) const override { return {2 * bytes.images + bytes.working}; }

  void write(std::vector<Outputs> outputs, Warnings& /*warnings*/) override {
    for (View& view : views_) {
      Picture before =
          view.channels ? one_channel(outputs[0][0], view.channels->first, pool_) : std::move(outputs[0][0]);
      Picture after =
          view.channels ? one_channel(outputs[0][1], view.channels->second, pool_) : std::move(outputs[0][1]);
      show_before_and_after(std::move(before), std::move(after), options_, pool_, view.sample);
    }
  }

 private:
  std::vector<OutputForm> forms_;
  ShowOptions options_;
  HostPool& pool_;
  std::vector<View>& views_;
};

class SampleSink final : public SequenceSink {
 public:
  SampleSink(const BatchContext& context, const WorkItem& item, int longest_side,
             std::vector<PreviewSample>& found)
      : context_(context), item_(item), longest_side_(longest_side), found_(found) {}

  std::unique_ptr<FrameSink> open(SourceFrame& frame, const FrameDescription& description) override {
    const FrameOrigin origin = as_input(frame).origin();
    const std::vector<NamedStage>& stages = origin.sweep ? origin.sweep->stages : context_.config.stages;
    const FrameDescription result = description_after(description, stages);
    PreviewSample whole{.name = name_of(item_, origin),
                        .before_format = describe(description.format),
                        .after_format = describe(result.format),
                        .has_levels = origin.video != nullptr || description.format.type == PixelType::uint8};
    if (origin.sweep && origin.sweep->before)
      whole.warnings.emplace_back(
          "both sides show the projection; to judge the stages before it, leave out `project`");
    const bool is_series = origin.array && reads_whole_series(stages);
    std::vector<OutputForm> forms{{request_for(0, description, origin)},
                                  {request_for(stages.size(), result, origin)}};
    const bool has_own_units = origin.array || context_.config.counts_as_stored;
    if (has_own_units) forms[0].image.type = forms[1].image.type = PixelType::float32;
    return std::make_unique<SampleFrameSink>(
        std::move(forms), ShowOptions{longest_side_, has_own_units}, context_.pool,
        frames_.emplace_back(views_of(whole, description.channels, result.channels, is_series)));
  }

  void record(std::size_t frame, const FrameRecord& record) override {
    warnings_[frame] = record.findings.warnings;
  }

  void finish(const std::optional<SequenceFailure>& failure) override {
    if (failure) return found_.push_back({.name = item_.input.name, .error = failure->failure.message});
    for (const auto& [frame, warnings] : warnings_) {
      for (View& view : frames_[frame]) {
        std::ranges::copy(warnings, std::back_inserter(view.sample.warnings));
        found_.push_back(std::move(view.sample));
      }
    }
  }

 private:
  const BatchContext& context_;
  const WorkItem& item_;
  int longest_side_;
  std::vector<PreviewSample>& found_;
  std::deque<std::vector<View>> frames_;
  std::map<std::size_t, Warnings> warnings_;  // Apart, since record() may run beside open().
};

}  // namespace

std::vector<PreviewSample> take_samples(const BatchContext& context, const WorkList& work,
                                        const SampleOptions& options, std::atomic<bool>& stop) {
  const Config& config = context.config;
  const std::vector<WorkItem>& items = work.items();
  const std::size_t files = std::min(options.frames, items.size());
  std::vector<std::vector<PreviewSample>> found(files);
  FrameCache cache;
  std::vector<ItemGroup> groups;
  for (std::size_t index = 0; index < files; ++index)
    groups.push_back({&items[files == 1 ? 0 : index * (items.size() - 1) / (files - 1)]});
  const auto make_sequence = [&](std::size_t index) {
    const WorkItem& item = *groups[index].front();
    auto source = item.is_video ? make_video_source(context, item, config.frames, options.schedule.threads)
                                : make_file_source(context, groups[index], cache);
    const std::size_t step = item.is_video && !config.frames.is_all() ? 1 : kFramesApart;
    return Sequence{std::make_unique<FewFrames>(std::move(source), options.frames / files, step),
                    std::make_unique<SampleSink>(context, item, options.longest_side, found[index])};
  };
  const Chain chain(config.stages, {{0}, {config.stages.size()}}, context.fuse);
  run_sequences({chain, {&context.backend}, context.pool, options.schedule}, {files, make_sequence}, stop);

  std::vector<PreviewSample> samples;
  for (std::vector<PreviewSample>& some : found) std::ranges::move(some, std::back_inserter(samples));
  return samples;
}

}  // namespace pipeline
