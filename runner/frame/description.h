#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "runner/base/bytes.h"
#include "runner/frame/array.h"

namespace pipeline {

enum class ChannelRole : std::uint8_t { color, alpha, data };

struct Channel {
  std::string name;
  ChannelRole role = ChannelRole::color;
};

// What the file says about its colours. Nothing is guessed: what it leaves unsaid is empty.
struct ColorTag {
  std::string primaries;  // As FFmpeg names them, such as "bt709".
  std::string transfer;   // Likewise: "linear", "smpte2084".
  std::shared_ptr<const Bytes> icc_profile;
};

// 0 stands for a value that the file does not give.
struct Calibration {
  std::array<double, 3> spacing{};  // From one sample to the next along x, y and z.
  std::string unit;                 // Of the spacing. Empty when only its ratios count.
  double interval = 0;              // Seconds from one frame to the next.
};

// All that is known of a frame before its samples are read.
struct FrameDescription {
  ImageFormat format;  // As the stages get it.
  // The indices of the file, in its own order. The frame is one step along those that are a series.
  std::vector<Dimension> axes;
  std::vector<Channel> channels;
  ColorTag color;
  Calibration calibration;
};

// For a plain picture. `channel_names` replace the usual ones if there is one for each channel.
FrameDescription description_of(const ImageFormat& format,
                                const std::vector<std::string>& channel_names = {});

// "axes YXC; channels R, G, B, A (alpha); transfer linear; spacing 0.25 x 0.25 mm"
std::string describe(const FrameDescription& frame);

}  // namespace pipeline
