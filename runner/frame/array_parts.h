#pragma once

#include <compare>

#include "runner/frame/array.h"
#include "runner/frame/channels.h"

namespace pipeline {

// Where a frame lies in an array. Time is its first series axis, and all others count as positions.
struct FramePlace {
  std::size_t position = 0;
  std::size_t time = 0;
  std::size_t slice = 0;  // 0 for a frame that is a whole volume.
  auto operator<=>(const FramePlace&) const = default;
};

// `count` steps along an axis, from `first`. An axis that the array lacks has one step.
ArrayView narrowed(ArrayView array, Axis axis, std::size_t first, std::size_t count = 1);

// For a hyperstack. Each of its channels is a layer, which every stage changes, and changes alone.
Channels stack_channels(const std::vector<std::string>& names, int samples_each);
bool is_stack_channel(const Channel& channel);
// As the user knows it.
std::string plain_name(const Channel& channel);

}  // namespace pipeline
