#pragma once

#include <vector>

#include "stages/motion/blocks.h"

namespace pipeline::motion {

// The steps of an estimate, from the top of a pyramid down, and the memory that they share.
class Search {
 public:
  Search(Shape frame, int others) : others_(others), levels_{{nullptr, frame.width, frame.height}} {
    while (lesser(levels_.back().width, levels_.back().height) > kWindow)
      levels_.push_back({nullptr, ceil_div(levels_.back().width, 2), ceil_div(levels_.back().height, 2)});
  }

  // Those of each other frame lie one below the other.
  Shape vectors_shape() const { return {levels_[0].columns(), levels_[0].rows() * others_, 2}; }

  std::size_t bytes() const {
    std::size_t samples = samples_of(levels_[0]);
    for (const Level& level : levels_) samples += samples_of(level);
    return vectors_shape().pixels() * (2 * sizeof(Vector) + sizeof(Paraboloid)) +
           samples * sizeof(std::int16_t);
  }

  // `device` has for_each(width, height, count, step) and match(matching, count). The pointers are its own.
  template <typename Device>
  void run(const Device& device, void* memory, const Source* frames, const ImageView& result) const {
    const std::size_t blocks = vectors_shape().pixels();
    auto* vectors = static_cast<Vector*>(memory);
    auto* fits = reinterpret_cast<Paraboloid*>(vectors + 2 * blocks);

    Level from = levels_[0];
    from.samples = reinterpret_cast<std::int16_t*>(fits + blocks);
    device.for_each(from.width, from.height, others_ + 1, Brightness{frames, from});
    std::vector<Level> levels = levels_;
    for (Level& level : levels) {
      level.samples = from.samples + samples_of(from);
      if (&level == levels.data()) {
        device.for_each(level.width, level.height, others_ + 1, Smoothing<1>{from, level});
      } else {
        device.for_each(level.width, level.height, others_ + 1, Smoothing<2>{from, level});
      }
      from = level;
    }

    Matching matching;
    for (std::size_t index = levels.size(); index-- > 0;) {
      matching = {levels[index], matching.level, matching.vectors, vectors + index % 2 * blocks,
                  index == 0 ? fits : nullptr};
      device.match(matching, others_);
    }
    device.for_each(levels[0].columns(), levels[0].rows(), others_,
                    Refinement{levels[0], vectors, fits, result});
  }

 private:
  std::size_t samples_of(const Level& level) const {
    return static_cast<std::size_t>(level.width) * level.height * (others_ + 1);
  }

  int others_;
  std::vector<Level> levels_;
};

}  // namespace pipeline::motion
