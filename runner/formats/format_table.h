#pragma once

#include <climits>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runner/base/bytes.h"
#include "stages/core/image.h"

namespace pipeline {

// What a file format can hold.
struct FileFormat {
  std::string_view name;   // OpenImageIO's.
  std::string_view title;  // For messages.
  std::vector<PixelType> types;
  // The channel counts it takes, as colour and alpha. Empty when it takes any channels at all.
  std::vector<int> channel_counts;
  std::vector<Alpha> alphas;  // The preferred kind first.
  int max_side = INT_MAX;
  bool holds_icc = false;
  bool holds_windows = false;
  bool is_lossy = false;
};

// Null when the extension names no format that can be written.
const FileFormat* output_format(std::string_view extension);

// The name of the format whose signature starts `head`; empty when there is none.
std::string_view format_by_signature(ByteView head);
bool always_has_signature(std::string_view format_name);

// The layout that `format` stores for `image`, which storage_for() has accepted: grey may become RGB, and
// alpha may go.
ImageFormat channels_in_file(const FileFormat& format, const ImageFormat& image);

inline int color_channels(const ImageFormat& image) {
  return image.shape.channels < 3 || image.alpha_channel() == 1 ? 1 : 3;
}

}  // namespace pipeline
