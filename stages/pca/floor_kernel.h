#pragma once

#include "stages/pca/groups_kernel.h"

namespace pipeline::pca {

// Tells magnitude MRI from other volumes. Where such a scan is empty, the noise alone leaves a mean of 1.25
// deviations, and no part of it is darker.
struct FloorKernel {
  static constexpr int kSide = 4;
  // The bins before kBelow hold the means that may be the floor, in deviations.
  static constexpr float kLowest = 0.9F;
  static constexpr float kBinWidth = 0.01F;
  static constexpr int kBelow = 60;
  static constexpr int kElsewhere = kBelow + 1;
  static constexpr int kBins = kElsewhere + 1;

  ImageView volume;
  Shape shape;
  const float* deviation = nullptr;
  VolumeNoise* result = nullptr;
  Triple boxes;

  // A box's bin in a histogram of means.
  PIPELINE_HD int bin_of(int index) const {
    float mean = 0;
    int zeros = 0;
    bool has_negative = false;
    for (int i = 0; i < kSide * kSide * kSide; ++i) {
      const float value =
          *voxel_in(volume, shape.height,
                    {place(index % boxes.x, boxes.x, shape.width, i % kSide),
                     place(index / boxes.x % boxes.y, boxes.y, shape.height, i / kSide % kSide),
                     place(index / (boxes.x * boxes.y), boxes.z, shape.depth, i / (kSide * kSide))});
      mean += value / (kSide * kSide * kSide);
      zeros += value == 0 ? 1 : 0;
      has_negative = has_negative || value < 0;
    }
    if (mean == 0) return kElsewhere;  // Masked.
    // Clipping at 0 raises the mean too.
    if (has_negative || zeros > kSide * kSide || mean < kLowest * *deviation) return kBelow;
    const float bin = (mean / *deviation - kLowest) / kBinWidth;
    return bin < kBelow ? static_cast<int>(bin) : kElsewhere;
  }

  // Fine detail makes the measured deviation too large, and the floor has none.
  PIPELINE_HD void decide(const int* histogram) const {
    int at_floor = 0;
    for (int bin = 0; bin < kBelow; ++bin) at_floor += histogram[bin];
    *result = {*deviation, 0};
    if (200 * at_floor <= boxes.product() || at_floor <= 4 * histogram[kBelow]) return;
    int median = 0;
    for (int left = at_floor / 2; left >= histogram[median]; ++median) left -= histogram[median];
    const float floor = kLowest + (static_cast<float>(median) + 0.5F) * kBinWidth;
    *result = {*deviation * lesser(floor / 1.2533F, 1.0F), 1};
  }

 private:
  PIPELINE_HD static int place(int box, int count, int length, int within) {
    return lesser(box * (length / count) + within, length - 1);
  }
};

}  // namespace pipeline::pca
