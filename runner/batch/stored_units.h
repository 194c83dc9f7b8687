#pragma once

// `input.units: stored`, and the warning for an intensity on the wrong scale.

#include "runner/batch/config/config.h"
#include "runner/chain/plan.h"
#include "runner/frame/picture.h"

namespace pipeline {

// The integers that a frame's file holds.
struct StoredLevels {
  PixelType type = PixelType::uint8;
  double white = 1;  // 4095 for 12 bits.
};

// `bits` is 0 where they fill their type.
StoredLevels levels_of(PixelType type, int bits);

// Floats, with the colours as the file counts them. Alpha still runs from 0 to 1.
Picture as_counts(const Picture& picture, double white, HostPool& pool);

// The values that would be stored as the lowest and the highest level. Floats have none.
ClipLevels clip_levels(NumberType type, const Scaling& scaling);
ClipLevels clip_levels(const StoredLevels& levels, bool counts_as_stored);

// For an input of integers, which the stages see as counts or from 0 to 1.
Warnings wrong_scale_warnings(const Config& config, bool counts_as_stored, double white);

}  // namespace pipeline
