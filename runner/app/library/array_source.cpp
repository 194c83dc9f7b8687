#include "runner/app/library/array_source.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "runner/base/file.h"
#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/formats/pixel_edits.h"
#include "runner/frame/buffers.h"
#include "runner/frame/conversion.h"

namespace pipeline {
namespace {

// Where a frame lies in its array.
struct Step {
  std::int64_t n = 0;
  std::int64_t t = 0;
};

Picture load_on_device(const CallersArrays& arrays, const ArrayFrames& frames, const StridedSamples& from) {
  Picture picture = arrays.resident->allocate_picture(frames.format_for_stages());
  arrays.resident->copy({picture.format.shape, from, packed_samples(picture.on_device.get(), picture.format),
                         frames.has_own_units() || !arrays.context.config.stages.empty()});
  return picture;
}

Picture load_frame(const CallersArrays& arrays, const ArrayFrames& frames, Step step, Warnings& warnings) {
  StridedSamples from = frames.frame(step.n, step.t);
  if (frames.layout().cuda_device) return load_on_device(arrays, frames, from);

  HostPool& pool = arrays.context.pool;
  const ImageFormat& format = frames.format();
  Picture forward;  // convert() takes no negative stride.
  if (std::min({from.z, from.y, from.x, from.channel}) < 0) {
    forward = allocate_picture(format, pool);
    copy_on_host({format.shape, from, packed_samples(forward.bytes.data(), format)});
    from = packed_samples(forward.bytes.data(), format);
  }
  Picture picture = allocate_picture(frames.format_for_stages(), pool);
  Losses losses;
  convert(view_of(from, format.shape),
          view_of(packed_samples(picture.bytes.data(), picture.format), format.shape),
          {.is_for_stages = frames.has_own_units()}, losses);
  losses.report(NumberType::float32, warnings);
  if (!frames.has_own_units()) report_non_finite(picture, !arrays.context.config.stages.empty(), warnings);
  return picture;
}

class ArrayPartner final : public Partner {
 public:
  ArrayPartner(const CallersArrays& arrays, const std::string& name, Step step)
      : arrays_(arrays),
        name_(name),
        frames_(arrays.images.at(name)),
        step_(step),
        description_(description_of(frames_.format_for_stages())) {}

  std::string label() const override { return "the image " + in_quotes(name_); }
  const FrameDescription& description() const override { return description_; }

  std::shared_ptr<FrameBuffer> samples(Warnings& warnings) override {
    const std::scoped_lock lock(mutex_);
    if (!samples_) {
      auto loaded = std::make_shared<FrameBuffer>();
      loaded->picture = load_frame(arrays_, frames_, step_, warnings_);
      if (!loaded->picture.on_device && is_only_a_mask(arrays_.context.config, name_))
        warn_of_faint_mask(loaded->picture, warnings_);
      samples_ = std::move(loaded);
    }
    for (const std::string& warning : warnings_) warnings.push_back(label() + ": " + warning);
    return samples_;
  }

  double mean(const std::vector<int>& channels) override {
    const std::scoped_lock lock(mutex_);
    if (samples_->picture.on_device) arrays_.resident->download(samples_->picture);
    return means_.of(samples_->picture, channels);
  }

 private:
  const CallersArrays& arrays_;
  std::string name_;
  const ArrayFrames& frames_;
  Step step_;
  FrameDescription description_;

  std::mutex mutex_;
  std::shared_ptr<FrameBuffer> samples_;
  Warnings warnings_;
  ChannelMeans means_;
};

using Partners = std::map<std::string, std::shared_ptr<Partner>>;

class ArrayFrame final : public SourceFrame {
 public:
  // It makes the partners that `shared` lacks.
  ArrayFrame(const CallersArrays& arrays, std::int64_t index, Partners shared)
      : arrays_(arrays),
        index_(index),
        step_{index / arrays.input.size_along('T'), index % arrays.input.size_along('T')},
        partners_(std::move(shared)) {
    for (const auto& [name, frames] : arrays.images) {
      if (!partners_.contains(name)) partners_[name] = std::make_shared<ArrayPartner>(arrays, name, step_);
    }
  }

  std::uint64_t image_key() const override {
    const std::uint64_t key = hash_text(without_extension(arrays_.name));
    return index_ == 0 ? key : hash_numbers({key, static_cast<std::uint64_t>(index_)});
  }

  FrameDescription describe() override {
    FrameDescription description =
        arrays_.context.for_stages(description_of(arrays_.input.format_for_stages()), arrays_.name, index_,
                                   arrays_.input.has_own_units());
    description.partners.insert(partners_.begin(), partners_.end());
    return description;
  }

  Picture read(std::span<const Encoding> /*accepted*/, Warnings& warnings) override {
    return load_frame(arrays_, arrays_.input, step_, warnings);
  }

 private:
  const CallersArrays& arrays_;
  std::int64_t index_;
  Step step_;
  Partners partners_;
};

class ArraySource final : public SequenceSource {
 public:
  ArraySource(const CallersArrays& arrays, int reach) : arrays_(arrays), reach_(reach) {
    for (const auto& [name, frames] : arrays.images) {
      if (frames.count() == 1) shared_[name] = std::make_shared<ArrayPartner>(arrays, name, Step());
    }
  }

  std::optional<FrameWindow> next() override {
    if (next_ == arrays_.input.count()) return std::nullopt;
    const std::int64_t index = next_++;
    const std::int64_t length = arrays_.input.size_along('T');
    FrameWindow window{.frame = frame(index), .is_last = next_ == arrays_.input.count()};
    for (int offset = -reach_; offset <= reach_; ++offset) {
      const std::int64_t t = index % length + offset;
      if (offset != 0 && t >= 0 && t < length) window.neighbours.push_back({offset, frame(index + offset)});
    }
    near_.erase(index - reach_);
    return window;
  }

 private:
  std::shared_ptr<CachedFrame> frame(std::int64_t index) {
    std::shared_ptr<CachedFrame>& found = near_[index];
    if (!found) found = std::make_shared<CachedFrame>(std::make_unique<ArrayFrame>(arrays_, index, shared_));
    return found;
  }

  const CallersArrays& arrays_;
  int reach_;
  Partners shared_;
  std::int64_t next_ = 0;
  std::map<std::int64_t, std::shared_ptr<CachedFrame>> near_;  // Those that a later window may hold.
};

}  // namespace

std::unique_ptr<SequenceSource> make_array_source(const CallersArrays& arrays, int reach) {
  return std::make_unique<ArraySource>(arrays, reach);
}

bool is_only_a_mask(const Config& config, const std::string& image) {
  return std::ranges::none_of(config.stages, [&](const NamedStage& named) {
    return std::ranges::count(named.stage->images_read(), image) > 0;
  });
}

FrameDescription describe_first_frame(const CallersArrays& arrays) {
  return ArrayFrame(arrays, 0, {}).describe();
}

ArrayView view_of(const StridedSamples& samples, const Shape& shape) {
  const auto along = [](Axis axis, int size, std::int64_t stride) {
    return Dimension{axis, static_cast<std::size_t>(size), static_cast<std::size_t>(stride)};
  };
  return {{{along(Axis::z, shape.depth, samples.z), along(Axis::y, shape.height, samples.y),
            along(Axis::x, shape.width, samples.x), along(Axis::channel, shape.channels, samples.channel)},
           number_type(samples.type)},
          samples.data};
}

}  // namespace pipeline
