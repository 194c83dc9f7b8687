#pragma once

#include <array>
#include <vector>

#include "stages/managed/aces2.h"
#include "stages/profiles/standards.h"

namespace pipeline::aces2 {

// What OpenColorIO has searched out for a display's gamut. Both lists start before hue 0 and end after 360.
struct GamutSamples {
  struct Cusp {
    double hue = 0;
    std::array<double, 3> values{};  // J, M and the upper hull's exponent.
  };

  std::vector<Cusp> cusps;
  std::vector<double> reach;  // For each degree from -1 on.
};

Constants constants_for(double peak_nits, const Chromaticities& display);

std::vector<float> hue_table_of(const GamutSamples& gamut);

}  // namespace pipeline::aces2
