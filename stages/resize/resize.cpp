#include <algorithm>
#include <cmath>

#include "stages/core/lowering.h"
#include "stages/families.h"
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

class Resize final : public Stage {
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
  }

  void prepare() override {
    if (scale_.empty() != (width_ || height_))
      throw ParameterError("scale", "give `width`, `height` or both, or else `scale`");
  }

  bool changes_geometry() const override { return true; }

  void lower(Lowering& lowering) const override {
    const Shape input = lowering.format().shape;
    const auto [scale_x, scale_y] = scales_for(input);
    const bool covers = width_ && height_ && fit_ == Fit::cover;
    const auto axis = [&](int length, double scale, int wanted) {
      const double size = covers ? wanted : std::max(std::round(length * scale), 1.0);
      if (size > kLargestSide)
        throw StageError("the result would have a side of more than " + std::to_string(kLargestSide) +
                         " pixels");
      return make_axis(length, covers ? std::min<double>(size / scale, length) : length,
                       static_cast<int>(size), filter_, border_);
    };
    AxisTable x = axis(input.width, scale_x, width_.value_or(0));
    AxisTable y = axis(input.height, scale_y, height_.value_or(0));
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
    lowering.weighted_by_alpha(resize);
  }

 private:
  enum class Fit : std::uint8_t { inside, cover, stretch };

  std::pair<double, double> scales_for(const Shape& input) const {
    if (!scale_.empty()) return {entry_for(scale_, 0), entry_for(scale_, 1)};
    const double x = static_cast<double>(width_.value_or(0)) / input.width;
    const double y = static_cast<double>(height_.value_or(0)) / input.height;
    if (width_ && height_ && fit_ == Fit::stretch) return {x, y};
    const double both = width_ && height_ && fit_ == Fit::inside ? std::min(x, y) : std::max(x, y);
    return {both, both};
  }

  std::optional<int> width_;
  std::optional<int> height_;
  Numbers scale_;
  Fit fit_ = Fit::inside;
  ResizeFilter filter_ = ResizeFilter::lanczos;
  Border border_ = Border::clamp;
};

}  // namespace

void add_resize_stage(Registry& registry) {
  registry.add<Resize>({"resize",
                        "Changes the size, without aliasing.",
                        "The filters and the pixel centres are Pillow's, and with `border: shrink` so are "
                        "the edges. Every filter but `nearest` widens "
                        "with the reduction.",
                        {{"scale", Numbers{0.5}}}});
}

}  // namespace pipeline
