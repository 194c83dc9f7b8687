#include "stages/color/channels.h"
#include "stages/core/geometry_stage.h"
#include "stages/core/window.h"
#include "stages/families.h"
#include "stages/shared/shift.h"

namespace pipeline {
namespace {

class Crop final : public GeometryStage {
 public:
  void declare(Parameters& parameters) override {
    parameters.add("x", x_, "Left edge, from 0.").range(0, kLargestSide);
    parameters.add("y", y_, "Top edge, from 0.").range(0, kLargestSide);
    parameters.add("width", width_, "By default up to the right edge.").range(1, kLargestSide);
    parameters.add("height", height_, "By default down to the bottom.").range(1, kLargestSide);
  }

  PixelMap pixel_map(const Shape& /*input*/, const Shape& /*result*/) const override {
    return {.origin = {1.0 * x_, 1.0 * y_}};
  }

  void lower(Lowering& lowering) const override {
    const Shape input = lowering.format().shape;
    if (x_ + width_.value_or(1) > input.width || y_ + height_.value_or(1) > input.height)
      throw StageError("the rectangle reaches outside the image");
    lowering.apply<Shift>(ShiftKernel{x_, y_, {}}, width_.value_or(input.width - x_),
                          height_.value_or(input.height - y_));
  }

 private:
  int x_ = 0;
  int y_ = 0;
  std::optional<int> width_;
  std::optional<int> height_;
};

class Pad final : public GeometryStage {
 public:
  void declare(Parameters& parameters) override {
    parameters.add("size", size_, "Pixels to add on every side, or [x, y].")
        .range(0, kLargestSide)
        .at_most(2);
    parameters.add("left", left_, "In place of `size` on this side.").range(0, kLargestSide);
    parameters.add("right", right_, "In place of `size` on this side.").range(0, kLargestSide);
    parameters.add("top", top_, "In place of `size` on this side.").range(0, kLargestSide);
    parameters.add("bottom", bottom_, "In place of `size` on this side.").range(0, kLargestSide);
    declare_channel_values(
        parameters, "color", color_,
        "An opaque grey or [r, g, b] in place of zeros, which are transparent where there is alpha.");
    declare_fill_border(parameters, border_);
  }

  void prepare() override {
    if (!color_.empty() && border_ != Border::zero)
      throw ParameterError("color", "this border repeats the picture, and leaves nothing to colour");
  }

  Border border() const override { return border_; }

  PixelMap pixel_map(const Shape& /*input*/, const Shape& /*result*/) const override {
    return {
        .origin = {-1.0 * left_.value_or(entry_for(size_, 0)), -1.0 * top_.value_or(entry_for(size_, 1))}};
  }

  void lower(Lowering& lowering) const override {
    Outside outside{border_, {}};
    if (!color_.empty()) {
      const ImageFormat& format = lowering.format();
      if (format.shape.channels > kGroup && format.alpha != Alpha::none)
        throw StageError("`color` says nothing of the channels after alpha");
      outside.fill = per_channel(lowering, color_);
      if (lowering.format().alpha != Alpha::none) outside.fill[lowering.format().alpha_channel()] = 1;
    }
    const Shape input = lowering.format().shape;
    const int left = left_.value_or(entry_for(size_, 0));
    const int top = top_.value_or(entry_for(size_, 1));
    lowering.apply<Shift>(ShiftKernel{-left, -top, outside},
                          left + input.width + right_.value_or(entry_for(size_, 0)),
                          top + input.height + bottom_.value_or(entry_for(size_, 1)));
  }

 private:
  std::vector<int> size_{0};
  std::optional<int> left_;
  std::optional<int> right_;
  std::optional<int> top_;
  std::optional<int> bottom_;
  Numbers color_;
  Border border_ = Border::zero;
};

}  // namespace

void add_frame_stages(Registry& registry) {
  registry.add<Crop>({"crop",
                      "Cuts out a rectangle.",
                      "A rectangle that reaches outside an image fails that file.",
                      {{"x", 40.0}, {"y", 20.0}}});
  registry.add<Pad>({"pad", "Adds a margin.", "", {{"size", Numbers{16}}}});
}

}  // namespace pipeline
