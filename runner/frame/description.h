#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runner/base/bytes.h"
#include "runner/frame/array.h"
#include "runner/frame/channels.h"
#include "stages/core/color_tag.h"
#include "stages/core/field_order.h"
#include "stages/core/pixel_box.h"
#include "stages/core/pixel_map.h"

namespace pipeline {

class Partner;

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
  Channels channels;
  ColorTag color;
  Calibration calibration;
  FieldOrder field_order = FieldOrder::unknown;
  // The part that is shown, where the picture has overscan that the stages keep.
  std::optional<PixelBox> display_window;

  // For the stages: the files of the config's `images`, and what a template's fields stand for.
  std::map<std::string, std::shared_ptr<Partner>> partners;
  std::string file_name;
  std::int64_t number = 0;

  // After stages: where the image lies in the frame, and the kind of alpha that it had in its file.
  PixelMap placement;
  std::optional<Alpha> stored_alpha;
};

// For a plain picture. `channel_names` replace the usual ones if there is one for each channel.
FrameDescription description_of(const ImageFormat& format,
                                const std::vector<std::string>& channel_names = {});

// Leaves these channels, in this order.
void select_channels(FrameDescription& description, const std::vector<int>& chosen);

// "axes YXC; channels R, G, B, A (alpha); transfer linear; spacing 0.25 x 0.25 mm"
std::string describe(const FrameDescription& frame);

}  // namespace pipeline
