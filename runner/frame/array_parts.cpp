#include "runner/frame/array_parts.h"

#include <algorithm>
#include <set>

namespace pipeline {
namespace {

constexpr std::string_view kPlane = ".plane";

}  // namespace

ArrayView narrowed(ArrayView array, Axis axis, std::size_t first, std::size_t count) {
  const auto found = std::ranges::find(array.format.dimensions, axis, &Dimension::axis);
  if (found == array.format.dimensions.end()) return array;
  array.data += first * found->stride * size_of(array.format.type);
  found->size = count;
  return array;
}

Channels stack_channels(const std::vector<std::string>& names, int samples_each) {
  Channels channels;
  std::set<std::string> taken;
  for (std::size_t i = 0; i < names.size(); ++i) {
    std::string layer = names[i].empty() ? std::to_string(i) : names[i];
    // Channels of one name would be one layer.
    while (!taken.insert(layer).second) layer += " #" + std::to_string(i);
    layer += kPlane;
    for (int sample = 0; sample < samples_each; ++sample)
      channels.push_back({samples_each == 1 ? layer : layer + std::to_string(sample)});
  }
  return channels;
}

bool is_stack_channel(const Channel& channel) {
  const std::size_t dot = channel.name.rfind('.');
  return dot != std::string::npos && std::string_view(channel.name).substr(dot).starts_with(kPlane);
}

std::string plain_name(const Channel& channel) {
  if (!is_stack_channel(channel)) return channel.name;
  std::string name = channel.name;
  const std::size_t dot = name.rfind('.');
  return name.replace(dot, kPlane.size(), name.ends_with(kPlane) ? "" : ".");
}

}  // namespace pipeline
