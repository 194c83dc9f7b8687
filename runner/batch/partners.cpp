#include "runner/batch/partners.h"

#include <fmt/format.h>

#include <algorithm>

#include "runner/base/file.h"
#include "runner/base/text.h"
#include "runner/formats/hyperstack.h"
#include "runner/frame/conversion.h"
#include "stages/core/sample.h"

namespace pipeline {
namespace {

constexpr std::size_t kMostRecent = 4;

// Calls visit(channel, intensity) for each sample.
template <typename Visit>
void for_each_sample(const Picture& picture, const Visit& visit) {
  with_sample_type(picture.format.type, [&](auto type) {
    const auto* sample = reinterpret_cast<const decltype(type)*>(picture.bytes.data());
    for (std::size_t pixel = 0; pixel < picture.format.shape.pixels(); ++pixel) {
      for (int c = 0; c < picture.format.shape.channels; ++c) visit(c, to_intensity(*sample++));
    }
  });
}

class PartnerFile final : public Partner {
 public:
  PartnerFile(const ImageFile& image, std::string path, const Config& config, HostPool& pool,
              bool is_beside_array, bool keeps_overscan)
      : name_(image.name),
        is_mask_(image.is_mask),
        path_(std::move(path)),
        pool_(pool),
        array_options_(config.array_options()),
        picture_options_{.max_pixels = config.max_pixels,
                         .finite_only = true,
                         .display_window_only = config.outputs.back().options.geometry_changed,
                         .keeps_overscan = keeps_overscan,
                         .raw = config.raw} {
    array_options_.variable.clear();
    array_options_.prefers_picture = !is_beside_array;
    naming_failure([&] {
      if (const auto array = open_array(path_, array_options_)) {
        if (array->format.volumes() > 1)
          throw IoError("it holds " + counted(array->format.volumes(), "volume") + ", and not one");
        description_ = array->description();
        const auto* stack = dynamic_cast<const HyperstackReader*>(array.get());
        if (stack != nullptr && !stack->channels().empty()) description_.channels = stack->channels();
        return;
      }
      description_ = open_image(path_, picture_options_)->description();
      counts_as_stored_ = is_beside_array && !is_mask_;
      if (counts_as_stored_) description_.format.type = PixelType::float32;
    });
  }

  std::string label() const override {
    return fmt::format("the image {} ({})", in_quotes(name_), printable(display_path(path_)));
  }
  const FrameDescription& description() const override { return description_; }

  std::shared_ptr<FrameBuffer> samples(Warnings& warnings) override {
    const std::scoped_lock lock(mutex_);
    if (!samples_) naming_failure([&] { read(); });
    for (const std::string& warning : warnings_) warnings.push_back(label() + ": " + warning);
    return samples_;
  }

  double mean(const std::vector<int>& channels) override {
    const std::scoped_lock lock(mutex_);
    return means_.of(samples_->picture, channels);
  }

 private:
  template <typename Work>
  void naming_failure(const Work& work) const {
    try {
      work();
    } catch (const std::runtime_error& error) {
      throw IoError(label() + ": " + error.what());
    }
  }

  void read() {
    warnings_.clear();
    Losses losses;
    Picture picture;
    if (const auto array = open_array(path_, array_options_)) {
      picture = load_volume(array->read(pool_).view().volume(0), pool_, losses);
    } else {
      picture = open_image(path_, picture_options_)->read(pool_, warnings_);
      if (counts_as_stored_)
        picture = load_volume({array_format_of(picture.format), picture.bytes.data()}, pool_, losses);
      picture.format.alpha = description_.format.alpha;
    }
    if (picture.format != description_.format) throw IoError("it changed during the run");
    losses.report(NumberType::float32, warnings_);
    if (is_mask_) warn_of_faint_mask(picture, warnings_);
    samples_ = std::make_shared<FrameBuffer>();
    samples_->picture = std::move(picture);
  }

  std::string name_;
  bool is_mask_;
  std::string path_;
  HostPool& pool_;
  ArrayReadOptions array_options_;
  ReadOptions picture_options_;
  FrameDescription description_;
  bool counts_as_stored_ = false;

  std::mutex mutex_;
  std::shared_ptr<FrameBuffer> samples_;
  Warnings warnings_;
  ChannelMeans means_;
};

}  // namespace

double ChannelMeans::of(const Picture& picture, const std::vector<int>& channels) {
  if (sums_.empty()) {
    sums_.resize(picture.format.shape.channels);
    for_each_sample(picture, [&](int channel, float value) { sums_[channel] += value; });
  }
  double sum = 0;
  for (const int channel : channels) sum += sums_[channel];
  return sum / static_cast<double>(picture.format.shape.pixels() * channels.size());
}

void warn_of_faint_mask(const Picture& picture, Warnings& warnings) {
  if (!is_integer(picture.format.type)) return;
  float highest = 0;
  for_each_sample(picture, [&](int channel, float value) {
    highest = channel == 0 ? std::max(highest, value) : highest;
  });
  if (highest == 0 || highest * white_of(picture.format.type) > 1.5) return;
  warnings.push_back(
      fmt::format("its highest level is 1, and a mask is full at {}, so the stage changes almost nothing",
                  white_of(picture.format.type)));
}

void PartnerFiles::attach(FrameDescription& frame, const Config& config, HostPool& pool,
                          std::string file_name, FrameNumber number, bool is_array) {
  for (const ImageFile& image : config.images)
    frame.partners[image.name] = find(image, image.path_for(file_name, number), config, pool, is_array,
                                      frame.display_window.has_value());
  frame.file_name = std::move(file_name);
  frame.number = number;
}

std::shared_ptr<Partner> PartnerFiles::find(const ImageFile& image, const std::string& path,
                                            const Config& config, HostPool& pool, bool is_array,
                                            bool has_overscan) {
  const Key key{image.name, path, is_array, has_overscan};
  const auto open = [&] {
    return std::make_shared<PartnerFile>(image, path, config, pool, is_array, has_overscan);
  };
  const std::scoped_lock lock(mutex_);
  if (!image.names) {
    std::shared_ptr<Partner>& partner = fixed_[key];
    if (!partner) partner = open();
    return partner;
  }
  const auto found = std::ranges::find(recent_, key, [](const auto& entry) { return entry.first; });
  if (found != recent_.end()) return found->second;
  if (recent_.size() == kMostRecent * config.images.size()) recent_.pop_front();
  return recent_.emplace_back(key, open()).second;
}

}  // namespace pipeline
