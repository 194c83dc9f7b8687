#include "runner/batch/array_source.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "runner/batch/array_sweep.h"
#include "runner/batch/projector.h"
#include "runner/engine/frame_cache.h"
#include "runner/engine/inner_frame.h"
#include "stages/core/series_stage.h"

namespace pipeline {
namespace {

using Along = ProjectionStage::Along;

// What the frames of one sweep share.
struct Walk {
  const BatchContext& context;
  const WorkItem& item;
  std::shared_ptr<ArrayInput> array;
  std::shared_ptr<const ArraySweep> sweep;
  bool reads_samples = true;
};

// The frames of a sweep, each with its neighbours in time.
class Windows {
 public:
  Windows(Walk walk, int reach) : walk_(std::move(walk)), reach_(reach) {}

  // Calls in the order of time share their frames.
  FrameWindow around(const FramePlace& place);

 private:
  Walk walk_;
  int reach_;
  std::map<FramePlace, std::shared_ptr<CachedFrame>> last_window_;
};

// Time changes fastest where stages read neighbours, so that few frames are held.
FramePlace place_at(const FrameGrid& grid, std::size_t step, bool by_time) {
  const std::size_t within = step % (grid.times * grid.slices);
  return {step / (grid.times * grid.slices), by_time ? within % grid.times : within / grid.slices,
          by_time ? within / grid.times : within % grid.slices};
}

class ArrayFrame final : public InputFrame {
 public:
  ArrayFrame(Walk walk, const FramePlace& place) : walk_(std::move(walk)), place_(place) {}

  std::uint64_t image_key() const override {
    return number() == 0 ? walk_.item.image_key() : walk_.item.frame_key(number());
  }
  FrameDescription describe() override { return walk_.sweep->frame; }

  Picture read(std::span<const Encoding> /*accepted*/, Warnings& /*warnings*/) override {
    if (walk_.sweep->before) return project();
    if (walk_.reads_samples) return walk_.array->load_frame(place_);
    // The sink converts the numbers directly, since floats would round some.
    if (!walk_.array->is_read_in_parts()) walk_.array->numbers();
    return {};
  }

  FrameOrigin origin() const override {
    return {.array = walk_.array,
            .number = number(),
            .outputs = walk_.sweep->outputs,
            .sweep = walk_.sweep,
            .place = place_};
  }
  Contents contents() const override { return walk_.array->contents(); }

 private:
  FrameNumber number() const {
    const FrameGrid& grid = walk_.sweep->grid;
    return static_cast<FrameNumber>((place_.position * grid.times + place_.time) * grid.slices +
                                    place_.slice);
  }

  Picture project() const {
    const BatchContext& context = walk_.context;
    const std::shared_ptr<const ArraySweep>& before = walk_.sweep->before;
    const std::size_t stages = before->stages.size();
    const ProjectionStage& projection = *as_projection(context.config.stages[stages]);
    const bool is_along_time = projection.axis() == Along::t;

    const Chain chain(before->stages, {{stages}}, context.fuse);
    const Engine engine{chain, {&context.backend}, context.pool};
    Windows windows({context, walk_.item, walk_.array, before}, chain.reach());
    const std::size_t count = is_along_time ? before->grid.times : before->grid.slices;
    Projector projector(projection.method(), walk_.sweep->frame.format, count);
    Findings findings;
    for (std::size_t step = 0; step < count; ++step) {
      FramePlace place = place_;
      (is_along_time ? place.time : place.slice) = step;
      projector.add(filter_inner_frame(engine, windows.around(place), {stages}, findings));
    }
    walk_.array->add_findings(std::move(findings));
    return projector.finish(context.pool);
  }

  Walk walk_;
  FramePlace place_;
};

FrameWindow Windows::around(const FramePlace& place) {
  FrameWindow window;
  const auto known = std::exchange(last_window_, {});
  for (int offset = -reach_; offset <= reach_; ++offset) {
    // One before the first wraps around, and so lies past the last.
    const FramePlace near{place.position, place.time + offset, place.slice};
    if (near.time >= walk_.sweep->grid.times) continue;
    const auto found = known.find(near);
    auto frame = found != known.end()
                     ? found->second
                     : std::make_shared<CachedFrame>(std::make_unique<ArrayFrame>(walk_, near));
    if (reach_ > 0) last_window_[near] = frame;
    if (offset == 0) {
      window.frame = std::move(frame);
    } else {
      window.neighbours.push_back({offset, std::move(frame)});
    }
  }
  return window;
}

class DoneStage final : public Stage {
 public:
  void declare(Parameters& /*parameters*/) override {}
  void lower(Lowering& /*lowering*/) const override {}
  Subject subject() const override { return Subject::whole_image; }
};

bool projects_across_frames(const NamedStage& named, const FrameGrid& grid) {
  const ProjectionStage* projection = as_projection(named);
  return projection != nullptr && (projection->axis() == Along::t ? grid.times : grid.slices) > 1;
}

void remove_axis(ArraySweep& sweep, Along axis, bool is_hyperstack) {
  std::vector<Dimension>& dimensions = sweep.format.dimensions;
  const auto found =
      std::ranges::find(dimensions, axis == Along::t ? Axis::series : Axis::z, &Dimension::axis);
  // Later indices keep their meaning.
  if (axis == Along::t && sweep.grid.positions > 1 && !is_hyperstack) {
    found->size = 1;
  } else {
    dimensions.erase(found);
  }
  (axis == Along::t ? sweep.grid.times : sweep.grid.slices) = 1;
}

class ArraySource final : public SequenceSource {
 public:
  ArraySource(const BatchContext& context, const WorkItem& item, std::unique_ptr<ArrayReader> reader)
      : context_(context), config_(context.config), item_(item) {
    const bool joins_series = reader->format.volumes() > 1 && reads_whole_series(config_.stages);
    array_ =
        std::make_shared<ArrayInput>(std::move(reader), context.pool, config_.volume == true, joins_series);
    if (frames_needed(config_.stages) > 0 && array_->grid().times == 1) {
      throw IoError(
          "a stage that reads neighbouring frames runs along time, and this has no time axis: it takes "
          "pictures, "
          "videos and time series, not volumes or matrices");
    }
    plan_sweeps();
  }

  std::optional<FrameWindow> next() override {
    if (sweeps_.empty()) return std::nullopt;
    // Waiting here for the first frame's read holds up one thread, and not one a frame.
    if (step_ > 0 && !array_->is_read_in_parts()) array_->numbers();
    if (step_ == 0) start(sweeps_.front());
    FrameWindow window = windows_->around(place_at(sweeps_.front()->grid, step_, chain_->reach() > 0));
    if (sweeps_.front()->before || !sweeps_.front()->outputs.is_last()) window.chain = chain_;
    if (++step_ == steps_) {
      sweeps_.pop_front();
      windows_.reset();
      step_ = 0;
    }
    window.is_last = sweeps_.empty();
    return window;
  }

 private:
  FrameDescription for_stages(FrameDescription frame) const {
    return context_.for_stages(std::move(frame), item_.input.name, item_.input.frame.value_or(0), true);
  }

  void plan_sweeps() {
    const std::vector<Output>& outputs = config_.outputs;
    ArraySweep sweep{
        .frame = for_stages(array_->description()), .grid = array_->grid(), .format = array_->format()};
    for (const NamedStage& named : std::span(config_.stages).first(outputs.back().after_stages)) {
      if (!projects_across_frames(named, sweep.grid)) {
        sweep.stages.push_back(named);
        continue;
      }
      sweep.outputs.end =
          std::ranges::upper_bound(outputs, sweep.stages.size(), {}, &Output::after_stages) - outputs.begin();
      sweep.before = std::make_shared<const ArraySweep>(sweep);
      if (sweep.outputs.first < sweep.outputs.end) sweeps_.push_back(sweep.before);

      sweep.frame = for_stages(description_after(sweep.frame, sweep.stages));
      sweep.stages.assign(sweep.stages.size() + 1, {named.name, std::make_shared<DoneStage>()});
      sweep.outputs = {.first = sweep.outputs.end};
      remove_axis(sweep, as_projection(named)->axis(), array_->is_read_in_parts());
    }
    // An output before the first stage takes the numbers as they are, and then releases them.
    if (!sweep.before) {
      array_->expect_uses((sweep.stages.empty() ? 0 : sweep.grid.count()) +
                          (outputs.front().after_stages == 0 ? 1 : 0));
    }
    sweeps_.push_back(std::make_shared<const ArraySweep>(std::move(sweep)));
  }

  void start(const std::shared_ptr<const ArraySweep>& sweep) {
    std::vector<ImageName> wanted;
    for (std::size_t i = sweep->outputs.first; i < std::min(sweep->outputs.end, config_.outputs.size()); ++i)
      wanted.push_back({config_.outputs[i].after_stages, config_.outputs[i].side});
    // A chain only refers to its stages.
    const auto owner = std::make_shared<std::pair<std::shared_ptr<const ArraySweep>, Chain>>(
        sweep, Chain(sweep->stages, wanted, context_.fuse));
    chain_ = {owner, &owner->second};

    const bool is_filtered = wanted.back().after_stages > 0;
    windows_.emplace(Walk{context_, item_, array_, sweep, is_filtered}, chain_->reach());
    steps_ = is_filtered || array_->is_read_in_parts() ? sweep->grid.count() : 1;
  }

  const BatchContext& context_;
  const Config& config_;
  const WorkItem& item_;
  std::shared_ptr<ArrayInput> array_;
  std::deque<std::shared_ptr<const ArraySweep>> sweeps_;  // Those with outputs that are left.

  // Of the first of those.
  std::shared_ptr<const Chain> chain_;
  std::optional<Windows> windows_;
  std::size_t step_ = 0;
  std::size_t steps_ = 0;
};

}  // namespace

std::unique_ptr<SequenceSource> make_array_source(const BatchContext& context, const WorkItem& item,
                                                  std::unique_ptr<ArrayReader> reader) {
  return std::make_unique<ArraySource>(context, item, std::move(reader));
}

}  // namespace pipeline
