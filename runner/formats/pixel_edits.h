#pragma once

#include <cstddef>
#include <span>

#include "runner/base/io_error.h"
#include "runner/formats/metadata.h"
#include "runner/frame/picture.h"

// What is done to pixels between a codec and the stages, whichever route decoded them.
namespace pipeline {

// `orientation` is EXIF's, 1 to 8.
Picture turn_upright(const Picture& stored, int orientation, HostPool& pool);

// `window` is in the picture's pixels. What lies outside the picture is zero.
Picture cut_window(const Picture& picture, const PixelBox& window, HostPool& pool);

// Repeats grey as RGB, or leaves alpha out, to give `wanted`.
Picture rearrange_channels(const Picture& picture, const ImageFormat& wanted, HostPool& pool);

bool is_opaque(const Picture& picture);

struct NonFinite {
  std::size_t nans = 0;
  std::size_t infinities = 0;
};

// With `replace`, NaN becomes 0 and infinity the largest half, 65504, with its sign. It looks at `channels`,
// or with none at all of them.
NonFinite find_non_finite(Picture& picture, bool replace, std::span<const int> channels = {});
// Likewise, and counts them in a warning.
void report_non_finite(Picture& picture, bool replace, Warnings& warnings,
                       std::span<const int> channels = {});

}  // namespace pipeline
