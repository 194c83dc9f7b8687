#include "stages/profiles/standards.h"

#include <algorithm>
#include <cmath>

namespace pipeline {
namespace {

template <typename T, typename Test>
const T* find_in(std::span<const T> all, const Test& test) {
  const auto found = std::ranges::find_if(all, test);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace

std::span<const Primaries> all_primaries() {
  static constexpr auto kAll = std::to_array<Primaries>({
      {"bt709", "Rec. 709", 1, {0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329}},
      {"bt470bg", "PAL", 5, {0.64, 0.33, 0.29, 0.6, 0.15, 0.06, 0.3127, 0.329}},
      {"smpte170m", "NTSC", 6, {0.63, 0.34, 0.31, 0.595, 0.155, 0.07, 0.3127, 0.329}},
      {"bt2020", "Rec. 2020", 9, {0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329}},
      {"smpte431", "DCI-P3", 11, {0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.314, 0.351}},
      {"smpte432", "P3-D65", 12, {0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329}},
      {"adobergb", "Adobe RGB", kUnspecifiedCode, {0.64, 0.33, 0.21, 0.71, 0.15, 0.06, 0.3127, 0.329}},
      {"ap0", "ACES AP0", kUnspecifiedCode, {0.7347, 0.2653, 0, 1, 0.0001, -0.077, 0.32168, 0.33767}},
      {"ap1", "ACES AP1", kUnspecifiedCode, {0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767}},
  });
  return kAll;
}

std::span<const TransferCurve> all_transfer_curves() {
  // Video is shown with the gamma of BT.1886, whatever the camera's curve was.
  static constexpr auto kAll = std::to_array<TransferCurve>({
      {kSrgbTransfer, "sRGB curve", 13, 2.4, 0.055, 12.92, 0.04045},
      {kLinearTransfer, "linear", 8, 1},
      {"bt709", "gamma 2.4", 1, 2.4},
      {"smpte170m", "gamma 2.4", 6, 2.4},
      {"bt2020-10", "gamma 2.4", 14, 2.4},
      {"bt2020-12", "gamma 2.4", 15, 2.4},
      {"bt470m", "gamma 2.2", 4, 2.2},
      {"gamma26", "gamma 2.6", kUnspecifiedCode, 2.6},
      {"smpte2084", "PQ", 16},
      {"arib-std-b67", "HLG", 18},
  });
  return kAll;
}

std::span<const StandardSpace> standard_spaces() {
  static const std::vector<StandardSpace> all{
      {"ap1", kLinearTransfer, {"lin_ap1_scene", "ACEScg", "ACES - ACEScg"}},
      {"ap0", kLinearTransfer, {"lin_ap0_scene", "ACES2065-1", "ACES - ACES2065-1"}},
      {"bt709",
       kLinearTransfer,
       {"lin_rec709_scene", "lin_rec709", "lin_srgb", "Linear Rec.709", "Utility - Linear - sRGB"}},
      {"smpte432", kLinearTransfer, {"lin_p3d65_scene", "lin_p3d65"}},
      {"bt2020", kLinearTransfer, {"lin_rec2020_scene", "lin_rec2020"}},
      {"adobergb", kLinearTransfer, {"lin_adobergb_scene", "lin_adobergb"}},
      {"bt709",
       kSrgbTransfer,
       {"srgb_rec709_scene", "srgb_tx", "srgb_texture", "Utility - sRGB - Texture", "srgb_rec709_display",
        "sRGB - Display", "Output - sRGB", "sRGB"}},
      {"smpte432",
       kSrgbTransfer,
       {"srgb_p3d65_scene", "srgb_displayp3", "srgb_p3d65_display", "Display P3 - Display", "Display P3"}},
      {"bt709",
       "bt709",
       {"g24_rec709_display", "Rec.1886 Rec.709 - Display", "g24_rec709", "Output - Rec.709", "Rec.1886"}},
      {"bt709", "bt470m", {"g22_rec709_scene", "g22_rec709", "g22_rec709_display"}},
      {"adobergb", "bt470m", {"g22_adobergb_scene", "adobergb", "g22_adobergb_display"}},
      {"smpte432", "gamma26", {"g26_p3d65_display", "P3-D65 - Display"}},
      {"bt2020", "bt709", {"g24_rec2020_display", "Rec.1886 Rec.2020 - Display"}},
      {"bt2020", "smpte2084", {"pq_rec2020_display", "Rec.2100-PQ - Display", "Rec.2100-PQ"}},
      {"smpte432", "smpte2084", {"pq_p3d65_display", "ST2084-P3-D65 - Display"}},
      {"bt2020", "arib-std-b67", {"hlg_rec2020_display", "Rec.2100-HLG - Display", "Rec.2100-HLG"}},
  };
  return all;
}

const Primaries* find_primaries(std::string_view name) {
  return find_in(all_primaries(), [&](const Primaries& each) { return each.name == name; });
}

const Primaries* find_primaries(const Chromaticities& xy) {
  return find_in(all_primaries(), [&](const Primaries& each) {
    return std::ranges::equal(each.xy, xy, [](double a, double b) { return std::abs(a - b) < 1e-3; });
  });
}

const TransferCurve* find_transfer_curve(std::string_view name) {
  return find_in(all_transfer_curves(), [&](const TransferCurve& each) { return each.name == name; });
}

const StandardSpace* find_standard_space(const ColorTag& color) {
  const TransferCurve* curve = find_transfer_curve(color.transfer);
  return find_in(standard_spaces(), [&](const StandardSpace& each) {
    return each.primaries == color.primaries && curve != nullptr &&
           find_transfer_curve(each.transfer)->title == curve->title;
  });
}

}  // namespace pipeline
