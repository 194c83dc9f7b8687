#include "stages/volume/filters.h"

#include <cmath>

#include "stages/volume/filter_kernel.h"

namespace pipeline {
namespace {

using Kind = VolumeFilter::Kind;
using FilterOperation = VolumeOperation<VolumeFilter>;

constexpr std::array kAxes{&VolumeWindow::x, &VolumeWindow::y, &VolumeWindow::z};

VolumeWindow along(const VolumeWindow& window, std::size_t axis) {
  VolumeWindow line{.border = window.border};
  line.*kAxes.at(axis) = window.*kAxes.at(axis);
  return line;
}

void reduce_along(Lowering& lowering, const VolumeWindow& window, std::size_t axis, Kind kind) {
  if ((window.*kAxes.at(axis)).size > 1)
    lowering.apply<FilterOperation>(VolumeFilter{kind, along(window, axis)});
}

}  // namespace

void lower_volume_weighted(Lowering& lowering, const VolumeWindow& window, std::vector<float> weights,
                           int kept_channel) {
  double total = 0;
  double size = 0;
  for (const float weight : weights) {
    total += weight;
    size += std::abs(weight);
  }
  lowering.apply<FilterOperation>(
      VolumeFilter{.kind = Kind::weighted,
                   .window = window,
                   .total = static_cast<float>(total),
                   // Weights of one sign cannot cancel, however few are left.
                   .least_total = std::abs(total) == size ? 0 : static_cast<float>(1e-4 * size),
                   .kept_channel = kept_channel},
      std::move(weights));
}

void lower_volume_separable(Lowering& lowering, const VolumeWindow& window,
                            const std::array<std::vector<float>, 3>& weights, int kept_channel) {
  for (std::size_t axis = 0; axis < kAxes.size(); ++axis) {
    if (weights.at(axis) != std::vector<float>{1})
      lower_volume_weighted(lowering, along(window, axis), weights.at(axis), kept_channel);
  }
}

void lower_volume_mean(Lowering& lowering, const VolumeWindow& window) {
  reduce_along(lowering, window, 2, Kind::sum);
  reduce_along(lowering, window, 1, Kind::sum);
  lowering.apply<FilterOperation>(
      VolumeFilter{.kind = Kind::mean, .window = along(window, 0), .summed = window});
}

void lower_volume_extreme(Lowering& lowering, const VolumeWindow& window, bool is_minimum) {
  for (std::size_t axis = 0; axis < kAxes.size(); ++axis)
    reduce_along(lowering, window, axis, is_minimum ? Kind::minimum : Kind::maximum);
}

void lower_volume_median(Lowering& lowering, const VolumeWindow& window) {
  lowering.apply<FilterOperation>(VolumeFilter{Kind::median, window});
}

std::shared_ptr<const Operation> pick_channel(Shape input, int channel) {
  return std::make_shared<FilterOperation>(input, VolumeFilter{.only_channel = channel});
}

}  // namespace pipeline
