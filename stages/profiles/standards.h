#pragma once

// The standard colour spaces, under the names and numbers that each library and format has for them.

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "stages/core/color_tag.h"

namespace pipeline {

inline constexpr int kUnspecifiedCode = 2;

// ColorTag::space of pixels that are not RGB. Lab is scaled to 0..1 as ICC's version 4 does it.
inline constexpr std::string_view kCmyk = "CMYK";
inline constexpr std::string_view kLab = "Lab";

inline constexpr std::string_view kLinearTransfer = "linear";
inline constexpr std::string_view kSrgbTransfer = "iec61966-2-1";

// x and y of red, green, blue and white.
using Chromaticities = std::array<double, 8>;

struct Primaries {
  std::string_view name;  // As in ColorTag.
  std::string_view title;
  int code = kUnspecifiedCode;  // In ITU-T H.273.
  Chromaticities xy;
};

struct TransferCurve {
  std::string_view name;
  std::string_view title;
  int code = kUnspecifiedCode;
  // Light is ((v + offset) / (1 + offset))^gamma, and v / slope below `knee`. A gamma of 0 stands for a curve
  // that an ICC profile cannot hold.
  double gamma = 0;
  double offset = 0;
  double slope = 1;
  double knee = 0;
};

struct StandardSpace {
  std::string_view primaries;
  std::string_view transfer;
  // What OpenColorIO's configs call it. The first is its Color Interop ID, which OpenEXR stores.
  std::vector<std::string_view> names;

  ColorTag tag() const { return {std::string(primaries), std::string(transfer)}; }
};

std::span<const Primaries> all_primaries();
std::span<const TransferCurve> all_transfer_curves();
std::span<const StandardSpace> standard_spaces();

// These return null when there is none.
const Primaries* find_primaries(std::string_view name);
const Primaries* find_primaries(const Chromaticities& xy);
const TransferCurve* find_transfer_curve(std::string_view name);
const StandardSpace* find_standard_space(const ColorTag& color);

inline bool is_srgb(const ColorTag& color) {
  return color.primaries == "bt709" && color.transfer == kSrgbTransfer;
}

}  // namespace pipeline
