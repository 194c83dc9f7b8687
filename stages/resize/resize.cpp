#include <algorithm>
#include <cmath>

#include "stages/core/lowering.h"
#include "stages/core/overscan_stage.h"
#include "stages/families.h"
#include "stages/resize/antiring.h"
#include "stages/resize/axis.h"
#include "stages/resize/resize_kernel.h"

namespace pipeline {
namespace {

class ResizeOperation final : public Operation {
 public:
  ResizeOperation(Shape input, AxisTable x, AxisTable y, Border border)
      : input_(input), x_(std::move(x)), y_(std::move(y)), border_(border) {}

  Shape output_shape() const override { return {x_.size(), y_.size(), input_.channels}; }
  RowRange rows_read(std::size_t /*source*/, RowRange rows) const override {
    return rows_behind({y_.first[rows.first], on_host().y.span(rows.first, rows.count)}, border_,
                       input_.height);
  }

  void run_plain(const Operands& operands, CpuContext& context) const override {
    gather_on_cpu(operands, context, on_host());
  }

  void run_cpu(const Operands& operands, CpuContext& context) const override {
    // About 512 columns of the larger image, which keeps an area's sums in the second-level cache.
    const int width =
        std::clamp(round_up(static_cast<int>(512.0 * x_.size() / input_.width), kMostLanes), kMostLanes, 512);
    for_each_area(operands.sink, context, width, 32,
                  [&](const Area& area) { run_simd(on_host(), operands.sources[0], operands.sink, area); });
  }

  void run_cuda(const Operands& operands, CudaContext& context) const override {
    const auto upload = [&](const AxisTable& axis) {
      return AxisView{axis.size(), axis.taps, context.upload(axis.first), context.upload(axis.weights)};
    };
    launch_cuda(operands, context, ResizeLaunch{on_host(), {upload(x_), upload(y_), {border_, {}}}});
  }

 private:
  ResizeKernel on_host() const {
    const auto view = [](const AxisTable& axis) {
      return AxisView{axis.size(), axis.taps, axis.first.data(), axis.weights.data()};
    };
    return {view(x_), view(y_), {border_, {}}};
  }

  Shape input_;
  AxisTable x_;
  AxisTable y_;
  Border border_;
};

class Resize final : public OverscanStage {
 public:
  void declare(Parameters& parameters) override {
    parameters.add("width", width_, "Width of the result. Without `height` the proportions are kept.")
        .range(1, kLargestSide);
    parameters.add("height", height_, "Height of the result. Without `width` the proportions are kept.")
        .range(1, kLargestSide);
    parameters.add("scale", scale_, "In place of both: a factor, or [x, y]; may be written 1/2 or 50%.")
        .as(ParameterKind::intensities)
        .range(1e-6, 1e4)
        .at_most(2);
    parameters.choice("fit", fit_, {"inside", "cover", "stretch"},
                      "With both sides given: keep the proportions inside them, fill them and crop the "
                      "middle, or stretch.");
    parameters.choice("filter", filter_, {"lanczos", "cubic", "linear", "box", "nearest"},
                      "From the sharpest to the simplest.");
    declare_border(parameters, border_);
    parameters.add("even", even_, "Round both sides to even numbers, which most video codecs need.")
        .added_later();
    parameters
        .add("enlarge", enlarges_, "False leaves an image that is within `width` and `height` at its size.")
        .added_later();
    parameters
        .add("antiring", antiring_,
             "Keeps each pixel between the input's nearest ones, so that a bright highlight gets no dark "
             "ring.")
        .added_later();
  }

  void prepare() override {
    if (scale_.empty() != (width_ || height_))
      throw ParameterError("scale", "give `width`, `height` or both, or else `scale`");
    if (!enlarges_ && (!scale_.empty() || fit_ != Fit::inside))
      throw ParameterError("enlarge", "it goes with `width`, `height` and `fit: inside`");
  }

  bool keeps_overscan() const override { return border_ != Border::valid && !crops(); }

  Fitted fitted_to(const Shape& input, const PixelBox& display_window) const override {
    auto fitted = std::make_shared<Resize>(*this);
    fitted->display_window_ = display_window;
    const auto [x, y] = fitted->extents_for(input);
    const auto whole = [](double pixels) { return static_cast<int>(std::min<double>(pixels, kLargestSide)); };
    return {fitted, {whole(x.before), whole(y.before), whole(x.shown), whole(y.shown)}};
  }

  PixelMap pixel_map(const Shape& input, const Shape& result) const override {
    const auto [x, y] = extents_for(input);
    PixelMap map = PixelMap::centred(input, result, {x.covered / x.size, 0}, {0, y.covered / y.size});
    map.origin = {map.origin.x + x.shift, map.origin.y + y.shift};
    return map;
  }

  void lower(Lowering& lowering) const override {
    const Shape input = lowering.format().shape;
    const auto axis = [&](int length, const Extent& extent) {
      if (extent.size > kLargestSide)
        throw StageError("the result would have a side of more than " + std::to_string(kLargestSide) +
                         " pixels");
      return make_axis(length, extent.covered, extent.shift, static_cast<int>(extent.size), filter_, border_);
    };
    const auto [across, down] = extents_for(input);
    AxisTable x = axis(input.width, across);
    AxisTable y = axis(input.height, down);
    const auto resize = [&] {
      // One pass would leave few threads with a huge window each.
      if (std::min(x.taps, y.taps) > 48) {
        const int height = y.size();
        lowering.apply<ResizeOperation>(unchanged_axis(input.width), std::exchange(y, unchanged_axis(height)),
                                        border_);
      }
      lowering.apply<ResizeOperation>(std::move(x), std::move(y), border_);
    };
    if (filter_ == ResizeFilter::nearest) return resize();
    if (!antiring_ || filter_ > ResizeFilter::cubic) return lowering.weighted_by_alpha(resize);
    lowering.weighted_by_alpha([&] {
      const Lowering::Held original = lowering.hold();
      const auto limit = std::make_shared<Antiring>(input, x, y, border_);
      resize();
      lowering.apply(limit, {original});
    });
  }

 private:
  enum class Fit : std::uint8_t { inside, cover, stretch };

  // A side of the result, and how much of the input's side it shows.
  struct Extent {
    double size;
    double covered;
    double shift = 0;   // Of that part, from the middle.
    double before = 0;  // The result's pixels of overscan before its display window, and those in it.
    double shown = 0;
  };

  bool crops() const { return width_ && height_ && fit_ == Fit::cover; }

  std::pair<Extent, Extent> extents_for(const Shape& input) const {
    const PixelBox window = display_window_.value_or(PixelBox{0, 0, input.width, input.height});
    const auto [scale_x, scale_y] = scales_for({window.width, window.height});
    return {extent_for(input.width, window.x, window.width, scale_x, width_),
            extent_for(input.height, window.y, window.height, scale_y, height_)};
  }

  // The display window starts at `start` and has `length`.
  Extent extent_for(int whole, int start, double length, double scale, std::optional<int> wanted) const {
    const double unit = even_ ? 2 : 1;
    // A side that is given is never passed.
    const double most = wanted ? unit * std::floor(*wanted / unit) : HUGE_VAL;
    if (crops()) return {std::max(most, unit), std::min(std::max(most, unit) / scale, length)};
    const double shown = std::max(std::min(unit * std::round(length * scale / unit), most), unit);
    if (!display_window_) return {shown, length};
    // The overscan gets the pixels whose centres lie in it.
    const double step = length / shown;
    const double before = std::ceil(start / step - 0.5);
    const double size = before + shown + std::ceil((whole - start - length) / step - 0.5);
    return {size, size * step, start - before * step - (whole - size * step) / 2, before, shown};
  }

  std::pair<double, double> scales_for(const Shape& input) const {
    if (!scale_.empty()) return {entry_for(scale_, 0), entry_for(scale_, 1)};
    const double x = static_cast<double>(width_.value_or(0)) / input.width;
    const double y = static_cast<double>(height_.value_or(0)) / input.height;
    if (width_ && height_ && fit_ == Fit::stretch) return {x, y};
    const double both = width_ && height_ && fit_ == Fit::inside ? std::min(x, y) : std::max(x, y);
    return enlarges_ || both < 1 ? std::pair(both, both) : std::pair(1.0, 1.0);
  }

  std::optional<int> width_;
  std::optional<int> height_;
  Numbers scale_;
  bool even_ = false;
  Fit fit_ = Fit::inside;
  ResizeFilter filter_ = ResizeFilter::lanczos;
  Border border_ = Border::clamp;
  bool antiring_ = false;
  bool enlarges_ = true;
  std::optional<PixelBox> display_window_;
};

}  // namespace

void add_resize_stage(Registry& registry) {
  registry.add<Resize>(
      {"resize",
       "Changes the size, without aliasing.",
       "The filters and the pixel centres are Pillow's, and with `border: shrink` so are "
       "the edges. Every filter but `nearest` widens "
       "with the reduction. In an OpenEXR with overscan the sizes are those of the display window, and an "
       "OpenEXR output keeps the overscan.",
       {{"scale", Numbers{0.5}}}});
}

}  // namespace pipeline
