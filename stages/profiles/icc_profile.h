#pragma once

// ICC profiles, through Little CMS.

#define CMS_NO_REGISTER_KEYWORD
#include <lcms2.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "stages/core/color_tag.h"

namespace pipeline {

struct LcmsDeleter {
  void operator()(void* profile) const { cmsCloseProfile(profile); }
  void operator()(cmsToneCurve* curve) const { cmsFreeToneCurve(curve); }
};

using IccProfile = std::unique_ptr<void, LcmsDeleter>;
using ToneCurve = std::unique_ptr<cmsToneCurve, LcmsDeleter>;

inline constexpr cmsTagSignature kCurveTags[] = {cmsSigRedTRCTag, cmsSigGreenTRCTag, cmsSigBlueTRCTag};

// Null for a damaged one.
IccProfile open_profile(std::span<const std::uint8_t> bytes);

// RGB that three curves and a matrix describe, with no table that would take their place.
bool is_matrix_profile(const IccProfile& profile);

// For the tag's primaries and transfer; the same bytes each time. Empty where no profile can say that.
std::vector<std::uint8_t> standard_profile(const ColorTag& color);

// The primaries and transfer that a profile has, as far as they are standard ones.
ColorTag identify_profile(std::span<const std::uint8_t> bytes);

// An RGB profile with colours well outside sRGB.
bool is_wide_gamut(std::span<const std::uint8_t> bytes);

}  // namespace pipeline
