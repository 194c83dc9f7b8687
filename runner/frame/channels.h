#pragma once

// What the channels of an image mean, and which of them a config names.

#include <cstdint>
#include <string>
#include <vector>

#include "stages/core/image.h"

namespace pipeline {

enum class ChannelRole : std::uint8_t {
  color,
  alpha,
  data,  // Depth, normals, vectors, mattes: no colour stage or denoiser changes it.
  id,    // Data that must never be blended.
};

struct Channel {
  std::string name;  // A layer's name and a dot may come first.
  ChannelRole role = ChannelRole::color;
};

using Channels = std::vector<Channel>;

// Roles follow from the names. Without a name for each channel, they get the usual ones.
Channels channels_of(const ImageFormat& format, const std::vector<std::string>& names = {});

// Channels that are filtered together, by their indices.
struct ChannelSet {
  std::vector<int> colors;
  int alpha = -1;

  std::vector<int> all() const;
};

// For a 4-D scan whose volumes are channels. Each is a layer, and every stage changes them all.
Channels series_channels(int volumes);
bool is_series(const Channels& channels);

// The layers of colour. The main one, a render's beauty, comes first.
std::vector<ChannelSet> color_layers(const Channels& channels);

// One layer of colour, with any alpha where `format` has it: an ordinary picture.
bool is_plain(const Channels& channels, const ImageFormat& format);

// The channels that `patterns` name, in that order and each once. Commas part the patterns. Each is a name, a
// layer, a wildcard or an index. Throws StageError for one that names nothing.
std::vector<int> match_channels(const Channels& channels, const std::string& patterns);

// `chosen` by layer. Each set of one or three colours comes with its layer's alpha, chosen or not.
std::vector<ChannelSet> sets_of(const Channels& channels, const std::vector<int>& chosen);

// What `chosen` are called in an image of their own, where the first colours become the main layer.
Channels as_own_image(const Channels& channels, const std::vector<int>& chosen);

}  // namespace pipeline
