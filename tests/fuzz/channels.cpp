#include "runner/frame/channels.h"

#include <set>

#include "runner/base/text.h"
#include "stages/core/stage.h"
#include "tests/fuzz/fuzz.h"

// The first line is what a config asks for, and the second the channels' names in a file.
void pipeline::fuzz(std::string_view text) {
  const std::string patterns(take_line(text));
  std::vector<std::string> names;
  for (const std::string_view name : split(take_line(text), ',')) names.emplace_back(name);
  if (names.empty()) return;
  ImageFormat format;
  format.shape.channels = static_cast<int>(names.size());
  const Channels channels = channels_of(format, names);
  require(channels.size() == names.size());
  for (const ChannelSet& layer : color_layers(channels)) {
    for (const int index : layer.colors) require(channels.at(index).role == ChannelRole::color);
  }

  std::vector<int> chosen;
  try {
    chosen = match_channels(channels, patterns);
  } catch (const StageError&) {
    return;
  }
  require(std::set(chosen.begin(), chosen.end()).size() == chosen.size());
  require(as_own_image(channels, chosen).size() == chosen.size());
  for (const ChannelSet& set : sets_of(channels, chosen)) {
    for (const int index : set.all()) require(index >= 0 && std::cmp_less(index, channels.size()));
  }
}
