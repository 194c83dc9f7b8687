#pragma once

// What the stages that also work on volumes lower to there.

#include <array>
#include <vector>

#include "stages/core/lowering.h"
#include "stages/volume/operation.h"

namespace pipeline {

// Whether the image may be a matrix of whole numbers on its way to `rounding: truncate`. A filter must then
// add first and scale once, or a result that should be whole can fall just short.
inline bool needs_whole_sums(const Lowering& lowering) {
  const ImageFormat& format = lowering.format();
  return lowering.truncates() && format.type == PixelType::float32 && format.shape.channels == 1;
}

// `weights` are in the order of the window.
void lower_volume_weighted(Lowering& lowering, const VolumeWindow& window, std::vector<float> weights,
                           int kept_channel = -1);
void lower_volume_separable(Lowering& lowering, const VolumeWindow& window,
                            const std::array<std::vector<float>, 3>& weights, int kept_channel = -1);
// Sums, and divides once: on whole numbers it is exact up to a sum of 2^24.
void lower_volume_mean(Lowering& lowering, const VolumeWindow& window);
void lower_volume_extreme(Lowering& lowering, const VolumeWindow& window, bool is_minimum);
void lower_volume_median(Lowering& lowering, const VolumeWindow& window);

std::shared_ptr<const Operation> pick_channel(Shape input, int channel);

}  // namespace pipeline
