#include <cmath>

#include "stages/families.h"
#include "stages/shared/separable.h"
#include "stages/volume/filters.h"

namespace pipeline {
namespace {

constexpr int kMaxRadius = Window::kMaxSide / 2;

class Gaussian : public WindowStage {
 public:
  void declare(Parameters& parameters) override {
    declare_sigma(parameters).required();
    declare_rest(parameters);
  }

  void prepare() override {
    filter_.row = weights_for(0);
    filter_.column = weights_for(1);
    stack_ = weights_for(2);
    filter_.window = centred_window(
        {static_cast<int>(filter_.row.size()), static_cast<int>(filter_.column.size())}, border_);
  }

  void lower(Lowering& lowering) const override {
    lowering.weighted_by_alpha([&] {
      if (!lowering.format().shape.is_volume() || sharpening())
        return lower_separable(lowering, filter_, sharpening());
      const VolumeWindow window{filter_.window.x, filter_.window.y,
                                Extent::centred(static_cast<int>(stack_.size())), border_};
      lower_volume_separable(lowering, window, {filter_.row, filter_.column, stack_});
    });
  }

 protected:
  virtual std::optional<Sharpening> sharpening() const { return {}; }

  Parameter& declare_sigma(Parameters& parameters) {
    return parameters.add("sigma", sigma_, "Standard deviation of the blur in pixels, or one for each axis.")
        .range(0, kMaxRadius / 4.0)
        .at_most(3);
  }

  void declare_rest(Parameters& parameters) {
    parameters
        .add("radius", radius_,
             "Taps each side of the centre, or one for each axis. By default 4 sigma, rounded.")
        .range(0, kMaxRadius)
        .at_most(3);
    declare_border(parameters, border_);
  }

 private:
  std::vector<float> weights_for(std::size_t axis) const {
    if (axis == sigma_.size() && axis == 2) return {1};
    const double sigma = entry_for(sigma_, axis);
    const bool has_radius = radius_.size() == 1 || axis < radius_.size();
    const int radius = !has_radius ? static_cast<int>(std::lround(4 * sigma)) : entry_for(radius_, axis);
    const auto bell = [&](int i) { return i == 0 ? 1 : std::exp(-0.5 * i * i / (sigma * sigma)); };
    double total = 0;
    for (int i = -radius; i <= radius; ++i) total += bell(i);
    std::vector<float> weights;
    for (int i = -radius; i <= radius; ++i) {
      const double weight = bell(i) / total;
      weights.push_back(weight < 1e-20 ? 0 : static_cast<float>(weight));  // Denormal products are slow.
    }
    return weights;
  }

  Numbers sigma_{1};
  std::vector<int> radius_;
  SeparableFilter filter_;
  std::vector<float> stack_;
};

class Unsharp final : public Gaussian {
 public:
  void declare(Parameters& parameters) override {
    declare_sigma(parameters);
    parameters.add("amount", amount_, "How much of the detail to add.").range(-1, 100);
    parameters.add("threshold", threshold_, "Detail smaller than this is left alone.")
        .as(ParameterKind::intensity)
        .range(0, kLargestIntensity);
    declare_rest(parameters);
  }

 private:
  std::optional<Sharpening> sharpening() const override {
    return Sharpening{static_cast<float>(amount_), static_cast<float>(threshold_)};
  }

  double amount_ = 1;
  double threshold_ = 0;
};

class Box final : public WindowStage {
 public:
  void declare(Parameters& parameters) override {
    declare_size(parameters, size_);
    parameters
        .add("anchor", anchor_,
             "The pixel's place in its window, [x, y] or [x, y, z] from its first corner. By default the "
             "centre.")
        .range(0, Window::kMaxSide)
        .at_most(3);
    declare_border(parameters, border_);
  }

  void prepare() override {
    window_ = centred_volume_window(size_, border_);
    if (!anchor_.empty()) {
      window_.x.before = entry_for(anchor_, 0);
      window_.y.before = entry_for(anchor_, 1);
      if (anchor_.size() == 3 || (anchor_.size() == 1 && size_.size() != 2))
        window_.z.before = entry_for(anchor_, 2);
    }

    if (window_.x.after() < 0 || window_.y.after() < 0 || window_.z.after() < 0)
      throw ParameterError("anchor", "the anchor lies outside the window; it counts from 0");
  }

  void lower(Lowering& lowering) const override {
    lowering.weighted_by_alpha([&] {
      if (lowering.format().shape.is_volume()) return lower_volume_mean(lowering, window_);
      if (needs_whole_sums(lowering)) return lower_volume_mean(lowering, {window_.x, window_.y, {}, border_});
      const Window flat{window_.x, window_.y, border_};
      if (needs_integer_sums(lowering)) return lower_sliding(lowering, flat, Reduction::level_mean);
      if (!fits_one_pass(flat)) return lower_sliding(lowering, flat, Reduction::mean);
      const auto even = [](int size) { return std::vector<float>(size, 1.0F / static_cast<float>(size)); };
      lower_separable(lowering, {flat, even(window_.x.size), even(window_.y.size)});
    });
  }

 private:
  // Truncation shows any error next to a whole level. Float sums stay within its slack only for small windows
  // of 8-bit pixels.
  bool needs_integer_sums(const Lowering& lowering) const {
    const PixelType type = lowering.format().type;
    const bool is_small = window_.x.size <= 9 && window_.y.size <= 9;
    return lowering.truncates() && (type == PixelType::uint16 || (type == PixelType::uint8 && !is_small));
  }

  std::vector<int> size_;
  std::vector<int> anchor_;
  VolumeWindow window_;
};

}  // namespace

void add_blur_stages(Registry& registry) {
  registry.add<Gaussian>({"gaussian",
                          "Gaussian blur.",
                          "The same weights as `scipy.ndimage.gaussian_filter`.",
                          {{"sigma", Numbers{2}}}});
  registry.add<Box>({"box",
                     "The mean of a rectangle.",
                     "Past a side of 33 it takes two passes, with the same work for a pixel at any size. "
                     "With `rounding: truncate`, the result on 8-bit pixels is exactly the "
                     "integer sum divided by the count; on 16-bit pixels too, for windows up to 256 rows "
                     "high; and on one channel of whole numbers in their own units, while the sum "
                     "stays below 2^24. The time grows with the side on volumes, and on one float channel "
                     "that is truncated.",
                     {{"size", Numbers{7}}}});
  registry.add<Unsharp>(
      {"unsharp",
       "Sharpens by adding the detail that a Gaussian blur removes.",
       "Each sample `v` becomes `v + amount * (v - blur)` where `|v - blur|` is at least `threshold`.",
       {{"sigma", Numbers{1.5}}, {"amount", 1.5}}});
}

}  // namespace pipeline
