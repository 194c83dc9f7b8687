#include <cmath>
#include <numbers>

#include "stages/core/geometry_stage.h"
#include "stages/core/lowering.h"
#include "stages/families.h"
#include "stages/geometry/warp.h"

namespace pipeline {
namespace {

// A linear map that takes the centre of the result to the centre of the input.
class Warp final : public Operation {
 public:
  Warp(Shape input, int width, int height, const WarpKernel& kernel)
      : input_height_(input.height), output_{width, height, input.channels}, kernel_(kernel) {
    const double x = (width - 1) / 2.0;
    const double y = (height - 1) / 2.0;
    kernel_.origin = {(input.width - 1) / 2.0 - x * kernel.across.x - y * kernel.down.x,
                      (input.height - 1) / 2.0 - x * kernel.across.y - y * kernel.down.y};
  }

  Shape output_shape() const override { return output_; }
  RowRange rows_read(std::size_t /*source*/, RowRange rows) const override {
    const Area under = kernel_.footprint({0, rows.first, output_.width, rows.count});
    return rows_behind({under.y, under.height}, kernel_.outside.border, input_height_);
  }
  void run_plain(const Operands& operands, CpuContext& context) const override {
    gather_on_cpu(operands, context, kernel_);
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override {
    for_each_area(operands.sink, context, 96, 64,
                  [&](const Area& area) { run_simd(kernel_, operands.sources[0], operands.sink, area); });
  }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, kernel_);
  }

 private:
  int input_height_;
  Shape output_;
  WarpKernel kernel_;
};

class Flip final : public GeometryStage {
 public:
  void declare(Parameters& parameters) override {
    parameters.choice("direction", direction_, {"horizontal", "vertical", "both"},
                      "`horizontal` swaps left and right.");
  }

  PixelMap pixel_map(const Shape& input, const Shape& result) const override {
    return PixelMap::centred(input, result, {direction_ == Direction::vertical ? 1.0 : -1.0, 0},
                             {0, direction_ == Direction::horizontal ? 1.0 : -1.0});
  }

  void lower(Lowering& lowering) const override {
    const Shape input = lowering.format().shape;
    const PixelMap map = pixel_map(input, input);
    const WarpKernel kernel{.across = {map.across.x, 0}, .down = {0, map.down.y}};
    lowering.apply<Warp>(input.width, input.height, kernel);
  }

 private:
  enum class Direction : std::uint8_t { horizontal, vertical, both };

  Direction direction_ = Direction::horizontal;
};

class Rotate final : public GeometryStage {
 public:
  void declare(Parameters& parameters) override {
    parameters.add("degrees", degrees_, "Clockwise, about the centre.").required().range(-36000, 36000);
    parameters.add("expand", expand_,
                   "Size the result to hold the whole picture; `false` keeps the input's size.");
    parameters.choice("filter", filter_, {"cubic", "linear"}, "For angles that are not right angles.");
    declare_fill_border(parameters, border_);
  }

  Border border() const override { return border_; }

  PixelMap pixel_map(const Shape& input, const Shape& result) const override {
    const auto exact = [&](double value) { return is_right_angle() ? std::round(value) : value; };
    const double cosine = exact(std::cos(degrees_ * std::numbers::pi / 180));
    const double sine = exact(std::sin(degrees_ * std::numbers::pi / 180));
    return PixelMap::centred(input, result, {cosine, -sine}, {sine, cosine});
  }

  void lower(Lowering& lowering) const override {
    const Shape input = lowering.format().shape;
    const PixelMap::Point down = pixel_map(input, input).down;
    const double sine = down.x;
    const double cosine = down.y;
    const auto side = [&](int along, int across) {
      return expand_ ? static_cast<int>(std::ceil(std::abs(along * cosine) + std::abs(across * sine) - 1e-6))
                     : along;
    };
    const int width = side(input.width, input.height);
    const int height = side(input.height, input.width);

    WarpKernel kernel{.across = {cosine, -sine}, .down = {sine, cosine}, .outside = {border_, {}}};
    // A quarter turn within the old size falls between pixels when the sides differ by an odd number.
    if (is_right_angle() && (expand_ || sine == 0 || (input.width - input.height) % 2 == 0))
      return lowering.apply<Warp>(width, height, kernel);
    kernel.taps = filter_ == Filter::cubic ? 4 : 2;
    lowering.weighted_by_alpha([&] { lowering.apply<Warp>(width, height, kernel); });
  }

 private:
  enum class Filter : std::uint8_t { cubic, linear };

  bool is_right_angle() const { return std::fmod(degrees_, 90) == 0; }

  double degrees_ = 0;
  bool expand_ = true;
  Filter filter_ = Filter::cubic;
  Border border_ = Border::zero;
};

}  // namespace

void add_turn_stages(Registry& registry) {
  registry.add<Flip>({"flip", "Mirrors the picture.", "", {{"direction", std::string("horizontal")}}});
  registry.add<Rotate>({"rotate",
                        "Turns the picture by any angle.",
                        "Right angles move pixels without changing them.",
                        {{"degrees", 20.0}}});
}

}  // namespace pipeline
