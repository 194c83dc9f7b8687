#pragma once

#include <array>

#include "runner/formats/image_io.h"

namespace pipeline {

// One of the things that stages may have done, so that every tag is made to follow.
inline WriteOptions edited_by(std::size_t choice, const Shape& shape) {
  const std::array maps{PixelMap(), PixelMap{{2, 1}}, PixelMap::centred(shape, shape, {2, 0}, {0, 0.5}),
                        PixelMap::centred(shape, shape, {0, -1}, {1, 0})};
  return {.geometry_changed = choice % 5 > 0,
          .color_space_changed = choice % 3 == 0,
          .is_filtered = choice % 5 > 0,
          .pixel_map = maps.at(choice % 5 % maps.size()),
          .is_renamed = choice % 2 == 0};
}

}  // namespace pipeline
